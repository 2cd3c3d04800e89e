package debezium

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/linkedin/goavro/v2"
)

func init() {
	// goavro allocates for as many items as an array claims to have, by default
	// up to 2^31, so a few damaged bytes could exhaust the memory.
	goavro.MaxBlockCount = 1 << 20
}

// avroCodec rewrites Avro as the payload that JsonConverter would have sent,
// so that everything after it is the same for both.
type avroCodec struct {
	root  *avroType
	codec *goavro.Codec
}

// newAvroCodec takes the schemas that a schema refers to, and then itself.
func newAvroCodec(texts []string) (*avroCodec, error) {
	const advice = "set value.converter to JsonConverter or to Confluent's or Apicurio's AvroConverter"
	parser := avroParser{named: map[string]*avroType{}}
	var c avroCodec
	var err error
	for _, text := range texts {
		if c.root, err = parser.parse([]byte(text), ""); err != nil {
			return nil, fmt.Errorf("is not supported: %w; %s", err, advice)
		}
	}
	plain, err := json.Marshal(c.root.plain(map[*avroType]bool{}))
	if err == nil {
		c.codec, err = goavro.NewCodec(string(plain))
	}
	if err != nil {
		return nil, fmt.Errorf("is not valid Avro: %w; %s", err, advice)
	}
	return &c, nil
}

// plain returns the schema with only what decides the encoding. goavro refuses
// or panics on decimals that Debezium writes, turns the numbers for infinity
// into wrong times, and refuses names that Java accepts.
func (t *avroType) plain(written map[*avroType]bool) any {
	if written[t] && t.alias != "" {
		return t.alias
	}
	written[t] = true
	type object = map[string]any
	switch t.kind {
	case "nullable":
		if t.nullFirst {
			return []any{"null", t.inner.plain(written)}
		}
		return []any{t.inner.plain(written), "null"}
	case "record":
		fields := []object{}
		for _, field := range t.fields {
			fields = append(fields, object{"name": field.alias, "type": field.typ.plain(written)})
		}
		return object{"type": t.kind, "name": t.alias, "fields": fields}
	case "enum":
		return object{"type": t.kind, "name": t.alias, "symbols": t.symbols}
	case "fixed":
		return object{"type": t.kind, "name": t.alias, "size": t.size}
	case "array":
		return object{"type": t.kind, "items": t.inner.plain(written)}
	case "map":
		return object{"type": t.kind, "values": t.inner.plain(written)}
	default:
		return t.kind
	}
}

var errAvroBody = errors.New("the message does not match its Avro schema; set the source's registry to the one that the connector uses")

func (c *avroCodec) appendJSON(dst, body []byte) ([]byte, error) {
	native, rest, err := c.codec.NativeFromBinary(body)
	if err != nil || len(rest) > 0 {
		return dst, errAvroBody
	}
	return c.root.appendJSON(dst, native), nil
}

func (t *avroType) appendJSON(dst []byte, native any) []byte {
	switch v := native.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int32:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return appendFloat(dst, float64(v), 32)
	case float64:
		return appendFloat(dst, v, 64)
	case string:
		return appendQuoted(dst, v)
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v), '"')
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = t.inner.appendJSON(appendComma(dst, i), item)
		}
		return append(dst, ']')
	case map[string]any:
		return t.appendMembers(dst, v)
	default:
		return append(dst, "null"...)
	}
}

// appendMembers writes a record, a map, or the one branch of a union.
func (t *avroType) appendMembers(dst []byte, members map[string]any) []byte {
	if t.kind == "nullable" {
		return t.inner.appendJSON(dst, members[cmp.Or(t.inner.alias, t.inner.kind)])
	}
	dst = append(dst, '{')
	if t.kind == "map" {
		for i, name := range slices.Sorted(maps.Keys(members)) {
			dst = t.inner.appendJSON(appendName(dst, i, name), members[name])
		}
	}
	for i, field := range t.fields {
		dst = field.typ.appendJSON(appendName(dst, i, field.name), members[field.alias])
	}
	return append(dst, '}')
}

func appendName(dst []byte, index int, name string) []byte {
	return append(appendQuoted(appendComma(dst, index), name), ':')
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	default:
		return strconv.AppendFloat(dst, f, 'g', -1, bits)
	}
}

// appendQuoted writes a JSON string. Unlike encoding/json it keeps invalid
// UTF-8, so that the value is rejected rather than altered.
func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
