package streams_test

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// event is a message as Debezium writes it. Rows are JSON members without their braces.
type event struct {
	op, key, before, after string
	// position holds members of the source block.
	position  string
	table     string
	committed time.Time
	// fields, if set, are those of the row's schema.
	fields    string
	partition int32
	// bare makes value the whole message, and "" a tombstone.
	bare  bool
	value string
}

const unsent = `"__debezium_unavailable_value"`

func day(n int) time.Time { return time.Date(2025, time.January, n, 12, 0, 0, 0, time.UTC) }

func idOf(id int) string { return fmt.Sprintf(`"id":%d`, id) }

func withRow(op string, id int, row string) event {
	return event{op: op, key: idOf(id), after: idOf(id) + "," + row, committed: day(1)}
}

func insert(id int, row string) event { return withRow("c", id, row) }
func update(id int, row string) event { return withRow("u", id, row) }
func remove(id int) event {
	return event{op: "d", key: idOf(id), before: idOf(id), committed: day(1)}
}

// snapshot is a row of the snapshot that was taken at lsn.
func snapshot(id int, row string, lsn int) event {
	return withRow("r", id, row).from(fmt.Sprintf(`"lsn":%d,"snapshot":"true"`, lsn))
}

func tombstone(id int) event { return event{key: idOf(id), bare: true} }

// flat is a row after ExtractNewRecordState, with the fields that tell its time and place.
func flat(id int, row string, lsn, onDay int) event {
	return event{key: idOf(id), bare: true, value: fmt.Sprintf(`{"id":%d,%s,"__lsn":%d,"__source_ts_ms":%d}`, id, row, lsn, day(onDay).UnixMilli())}
}

// v is a row with one value.
func v(value string) string { return fmt.Sprintf(`"v":%q`, value) }

// at puts the event in a PostgreSQL transaction of its own.
func (e event) at(lsn int) event {
	return e.from(fmt.Sprintf(`"lsn":%[1]d,"txId":%[1]d,"sequence":"[\"%[2]d\",\"%[1]d\"]"`, lsn, lsn-1))
}

func (e event) from(position string) event { e.position = position; return e }
func (e event) on(n int) event             { return e.when(day(n)) }
func (e event) when(t time.Time) event     { e.committed = t; return e }
func (e event) in(partition int32) event   { e.partition = partition; return e }
func (e event) was(before string) event    { e.before = before; return e }
func (e event) keyed(key string) event     { e.key = key; return e }
func (e event) of(table string) event      { e.table = table; return e }

// typed gives the event a schema. Each field is "name type" or "name type logical-name".
func (e event) typed(fields ...string) event {
	e.fields = `{"field":"id","type":"int32"}`
	for _, field := range fields {
		parts := append(strings.Fields(field), "")
		e.fields += fmt.Sprintf(`,{"field":%q,"type":%q,"optional":true,"name":%q}`, parts[0], parts[1], parts[2])
	}
	return e
}

func object(members string) string {
	if members == "" {
		return "null"
	}
	return "{" + members + "}"
}

func (e event) valueJSON() string {
	if e.bare {
		return cmp.Or(e.value, "null")
	}
	source := fmt.Sprintf(`"ts_ms":%d,"table":%q`, e.committed.UnixMilli(), e.table)
	if e.position != "" {
		source += "," + e.position
	}
	payload := fmt.Sprintf(`{"before":%s,"after":%s,"source":{%s},"op":%q}`, object(e.before), object(e.after), source, e.op)
	if e.fields == "" {
		return payload
	}
	return fmt.Sprintf(`{"schema":{"type":"struct","name":"t.Envelope","fields":[{"field":"before","type":"struct","fields":[%[1]s]},`+
		`{"field":"after","type":"struct","fields":[%[1]s]},{"field":"op","type":"string"}]},"payload":%[2]s}`, e.fields, payload)
}

func orNil(json string) []byte {
	if json == "null" {
		return nil
	}
	return []byte(json)
}

func records(topic string, events []event) (all []*kgo.Record) {
	for _, e := range events {
		all = append(all, &kgo.Record{Topic: topic, Partition: e.partition, Key: orNil(object(e.key)), Value: orNil(e.valueJSON())})
	}
	return all
}

// lines is a file of events.
func lines(events ...event) string {
	var file strings.Builder
	for _, e := range events {
		fmt.Fprintf(&file, `{"key":%s,"value":%s}`+"\n", object(e.key), e.valueJSON())
	}
	return file.String()
}
