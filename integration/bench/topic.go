package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// field is a field of a Debezium event, as Kafka Connect's schema and as Avro's.
type field struct {
	name          string
	connect, avro string
	// branch is Avro's name for the type of a field that may be null; "" if it may not.
	branch string
}

func plainField(name, connectType, avroType string, optional bool) field {
	f := field{name: name, connect: fmt.Sprintf(`"type":%q`, connectType), avro: strconv.Quote(avroType)}
	if optional {
		f.branch = avroType
	}
	return f
}

func namedField(name, connectType, avroType, logical string) field {
	return field{
		name: name, connect: fmt.Sprintf(`"type":%q,"name":%q,"version":1`, connectType, logical), branch: avroType,
		avro: fmt.Sprintf(`{"type":%q,"connect.version":1,"connect.name":%q}`, avroType, logical),
	}
}

func structField(name, typeName string, optional bool, fields ...field) field {
	var connect, avro []string
	for _, f := range fields {
		connect = append(connect, fmt.Sprintf(`{%s,"optional":%t,"field":%q}`, f.connect, f.branch != "", f.name))
		if f.branch == "" {
			avro = append(avro, fmt.Sprintf(`{"name":%q,"type":%s}`, f.name, f.avro))
		} else {
			avro = append(avro, fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null}`, f.name, f.avro))
		}
	}
	s := field{
		name: name, connect: fmt.Sprintf(`"type":"struct","fields":[%s],"name":%q`, strings.Join(connect, ","), typeName),
		avro: fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s],"connect.name":%[1]q}`, typeName, strings.Join(avro, ",")),
	}
	if optional {
		s.branch = typeName
	}
	return s
}

func text(name string, optional bool) field { return plainField(name, "string", "string", optional) }
func long(name string, optional bool) field { return plainField(name, "int64", "long", optional) }

const (
	rowType          = "bench.public.accounts.Value"
	decimalName      = `"org.apache.kafka.connect.data.Decimal"`
	decimalArguments = `{"scale":"2","connect.decimal.precision":"12"}`
)

var (
	rowFields = []field{
		long("id", false), text("name", true), text("email", true), text("city", true), text("status", true),
		{
			name: "amount", connect: `"type":"bytes","name":` + decimalName + `,"version":1,"parameters":` + decimalArguments, branch: "bytes.decimal",
			avro: `{"type":"bytes","scale":2,"precision":12,"connect.version":1,"connect.parameters":` + decimalArguments + `,"connect.name":` + decimalName + `,"logicalType":"decimal"}`,
		},
		plainField("quantity", "int32", "int", true), plainField("score", "double", "double", true), plainField("is_open", "boolean", "boolean", true),
		namedField("since", "int32", "int", "io.debezium.time.Date"), namedField("updated_at", "string", "string", "io.debezium.time.ZonedTimestamp"), text("note", true),
	}
	sourceFields = []field{
		text("version", false), text("connector", false), text("name", false), long("ts_ms", false), text("snapshot", true), text("db", false), text("sequence", true),
		long("ts_us", true), long("ts_ns", true), text("schema", false), text("table", false), long("txId", true), long("lsn", true), long("xmin", true),
	}
	before         = structField("before", rowType, true, rowFields...)
	envelopeFields = []field{
		before, {name: "after", connect: before.connect, avro: strconv.Quote(rowType), branch: rowType},
		structField("source", "io.debezium.connector.postgresql.Source", false, sourceFields...), text("op", false), long("ts_ms", true), long("ts_us", true), long("ts_ns", true),
	}
	// eventSchemas has the key's and the value's. Their ids in the registry are 1 and 2.
	eventSchemas = []field{structField("", "bench.public.accounts.Key", false, rowFields[0]), structField("", "bench.public.accounts.Envelope", false, envelopeFields...)}
)

// encoder writes events as Debezium's PostgreSQL connector does: JSON with schemas if it has no codecs, else Avro.
type encoder struct{ codecs []*goavro.Codec }

func (e encoder) object(fields []field, values ...any) any {
	object := map[string]any{}
	for i, f := range fields {
		if object[f.name] = values[i]; e.codecs != nil && f.branch != "" && values[i] != nil {
			object[f.name] = goavro.Union(f.branch, values[i])
		}
	}
	return object
}

func (e encoder) row(a account) any {
	var amount, note any = append([]byte{0}, big.NewInt(a.cents).Bytes()...), nil
	if e.codecs != nil {
		amount = big.NewRat(a.cents, 100)
	}
	if a.note != "" {
		note = a.note
	}
	return e.object(rowFields, a.id, a.name, a.email, a.city, a.status, amount, a.quantity, a.score, a.open, int32(a.since), a.updatedAt.Format(time.RFC3339), note)
}

func (e encoder) encode(schema int, datum any) ([]byte, error) {
	if e.codecs != nil {
		return e.codecs[schema].BinaryFromNative(binary.BigEndian.AppendUint32([]byte{0}, uint32(schema+1)), datum)
	}
	payload, err := json.Marshal(datum)
	return fmt.Appendf(nil, `{"schema":{%s,"optional":false},"payload":%s}`, eventSchemas[schema].connect, payload), err
}

// event returns the record of the n-th change. A version of gone is a delete.
func (e encoder) event(n, id, version int, at time.Time) (*kgo.Record, error) {
	op, old, now := "u", any(nil), e.row(newAccount(id, version))
	switch version {
	case 0:
		op = "c"
	case gone:
		op, old, now = "d", e.object(rowFields, append([]any{id}, make([]any, len(rowFields)-1)...)...), nil
	}
	lsn := 24_000_000 + 200*n
	source := e.object(sourceFields, "3.7.1.Final", "postgresql", "bench", at.UnixMilli(), "false", "shop", fmt.Sprintf(`["%d","%d"]`, lsn-50, lsn),
		at.UnixMicro(), at.UnixNano(), "public", "accounts", 1000+n, lsn, nil)
	key, keyErr := e.encode(0, e.object(rowFields[:1], id))
	value, err := e.encode(1, e.object(envelopeFields, old, now, source, op, at.UnixMilli(), at.UnixMicro(), at.UnixNano()))
	return &kgo.Record{Key: key, Value: value}, errors.Join(keyErr, err)
}

const sourcePartitions = 4

// fillTopic writes count events over ten days: half are inserts, and the rest
// are updates and a few deletes of keys chosen at random.
func fillTopic(ctx context.Context, broker, topic string, e encoder, count int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, sourcePartitions, 1, nil, topic); err != nil {
		return err
	}
	random, versions, produced := rand.New(rand.NewPCG(3, 4)), make([]int, count/2), kgo.AbortingFirstErrPromise(client)
	for n := range count {
		id := n
		if n >= len(versions) {
			if id = random.IntN(len(versions)); versions[id] != gone && random.IntN(20) == 0 {
				versions[id] = gone
			} else {
				versions[id]++
			}
		}
		r, err := e.event(n, id, versions[id], firstDay.Time().Add(240*time.Hour/time.Duration(count)*time.Duration(n)))
		if err != nil {
			return err
		}
		client.Produce(ctx, r, produced.Promise())
		if versions[id] == gone {
			client.Produce(ctx, &kgo.Record{Key: r.Key}, produced.Promise())
		}
	}
	return errors.Join(client.Flush(ctx), produced.Err())
}

// serveSchemas answers the look-ups by id of Confluent's API and of Apicurio's.
func serveSchemas() http.Handler {
	mux := http.NewServeMux()
	for i, schema := range eventSchemas {
		confluent, _ := json.Marshal(map[string]string{"schema": schema.avro}) // strings always encode
		apicurio := fmt.Sprintf("/apis/registry/v2/ids/contentIds/%d", i+1)
		for path, answer := range map[string]string{
			fmt.Sprintf("/schemas/ids/%d", i+1): string(confluent), apicurio: schema.avro, apicurio + "/{$}": schema.avro, apicurio + "/references": "[]",
		} {
			mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write([]byte(answer)) // the client reports a failure
			})
		}
	}
	return mux
}
