package debezium

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// avroType is a parsed Avro schema.
type avroType struct {
	kind    avroKind
	fields  []avroField
	inner   *avroType // of an array, a map or a nullable
	symbols [][]byte
	size    int
	// nullBranch says which of a nullable's two branches is null.
	nullBranch int
	// schema is the Kafka Connect schema that the converter started from.
	schema *schema
}

type avroField struct {
	name []byte
	typ  *avroType
}

// avroDefinition is a type written as a JSON object.
type avroDefinition struct {
	Type            json.RawMessage
	Name, Namespace string
	Fields          []struct {
		Name          string
		Type, Default json.RawMessage
	}
	Items, Values json.RawMessage
	Symbols       []string
	Size, Scale   int
	LogicalType   string
	ConnectName   string            `json:"connect.name"`
	ConnectType   string            `json:"connect.type"`
	Parameters    map[string]string `json:"connect.parameters"`
}

type avroKind uint8

const (
	avroNullable avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroString
	avroEnum
	avroBytes
	avroFixed
	avroRecord
	avroArray
	avroMap
)

// avroKinds has each of Avro's names for a type, with Kafka Connect's.
var avroKinds = map[string]struct {
	kind    avroKind
	connect string
}{
	"boolean": {avroBoolean, "boolean"}, "int": {avroInt, "int32"}, "long": {avroLong, "int64"},
	"float": {avroFloat, "float"}, "double": {avroDouble, "double"},
	"string": {avroString, "string"}, "enum": {avroEnum, "string"}, "bytes": {avroBytes, "bytes"}, "fixed": {avroFixed, "bytes"},
	"record": {avroRecord, "struct"}, "array": {avroArray, "array"}, "map": {avroMap, "map"},
}

// avroLogicalTypes serve where a converter writes no connect.name.
var avroLogicalTypes = map[string]string{
	"decimal":          connectDecimal,
	"date":             debeziumTime + "Date",
	"time-millis":      debeziumTime + "Time",
	"time-micros":      debeziumTime + "MicroTime",
	"timestamp-millis": debeziumTime + "Timestamp",
	"timestamp-micros": debeziumTime + "MicroTimestamp",
	"uuid":             "io.debezium.data.Uuid",
}

var errAvroUnion = errors.New("a union that is not null and one other type")

// avroParser remembers named types. A record is added only once it is whole,
// so a recursive one, which Kafka Connect never writes, is refused.
type avroParser struct{ named map[string]*avroType }

// parseAvro takes the schemas that a schema refers to, and then itself.
func parseAvro(texts []string) (t *avroType, err error) {
	parser := avroParser{named: map[string]*avroType{}}
	for _, text := range texts {
		if t, err = parser.parse([]byte(text), ""); err != nil {
			return nil, fmt.Errorf("is not supported: %w; set value.converter to JsonConverter or to Confluent's or Apicurio's AvroConverter", err)
		}
	}
	return t, nil
}

func (p *avroParser) parse(text json.RawMessage, namespace string) (*avroType, error) {
	var name string
	if json.Unmarshal(text, &name) == nil {
		if known := cmp.Or(p.named[namespace+"."+name], p.named[name]); known != nil {
			return known, nil
		}
		return p.define(name, avroDefinition{}, namespace)
	}
	var branches []json.RawMessage
	if json.Unmarshal(text, &branches) == nil {
		return p.parseUnion(branches, namespace)
	}
	var definition avroDefinition
	if err := json.Unmarshal(text, &definition); err != nil {
		return nil, err
	}
	if json.Unmarshal(definition.Type, &name) != nil || avroKinds[name].connect == "" {
		return p.parse(definition.Type, namespace)
	}
	return p.define(name, definition, namespace)
}

func (p *avroParser) parseUnion(branches []json.RawMessage, namespace string) (*avroType, error) {
	const null = `"null"`
	if len(branches) != 2 || (string(branches[0]) == null) == (string(branches[1]) == null) {
		return nil, errAvroUnion
	}
	t, other := &avroType{kind: avroNullable, nullBranch: 1}, branches[0]
	if string(other) == null {
		t.nullBranch, other = 0, branches[1]
	}
	var err error
	if t.inner, err = p.parse(other, namespace); err != nil {
		return nil, err
	}
	t.schema = t.inner.schema
	return t, nil
}

func (p *avroParser) define(kind string, d avroDefinition, namespace string) (*avroType, error) {
	if avroKinds[kind].connect == "" {
		return nil, fmt.Errorf("the unknown or recursive type %q", kind)
	}
	t := &avroType{kind: avroKinds[kind].kind, size: d.Size, schema: d.connectSchema(kind)}
	for _, symbol := range d.Symbols {
		t.symbols = append(t.symbols, []byte(symbol))
	}
	var err error
	switch kind {
	case "array":
		if t.inner, err = p.parse(d.Items, namespace); err == nil {
			t.schema.Items = t.inner.schema
		}
	case "map":
		t.inner, err = p.parse(d.Values, namespace)
	case "record", "enum", "fixed":
		err = p.defineNamed(t, d, namespace)
	}
	return t, err
}

func (d avroDefinition) connectSchema(kind string) *schema {
	s := &schema{Type: avroKinds[kind].connect, Name: cmp.Or(d.ConnectName, avroLogicalTypes[d.LogicalType]), Parameters: d.Parameters}
	if kind == "int" {
		s.Type = cmp.Or(d.ConnectType, s.Type)
	}
	if s.Name == connectDecimal && s.Parameters["scale"] == "" {
		s.Parameters = map[string]string{"scale": strconv.Itoa(d.Scale)}
	}
	return s
}

func (p *avroParser) defineNamed(t *avroType, d avroDefinition, namespace string) error {
	fullName := d.Name
	if dot := strings.LastIndexByte(d.Name, '.'); dot >= 0 {
		namespace = d.Name[:dot]
	} else if namespace = cmp.Or(d.Namespace, namespace); namespace != "" {
		fullName = namespace + "." + d.Name
	}
	for _, field := range d.Fields {
		typ, err := p.parse(field.Type, namespace)
		if err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
		t.fields = append(t.fields, avroField{name: []byte(field.Name), typ: typ})
		member := *typ.schema
		member.Field, member.Default = field.Name, connectDefault(member.Type, field.Default)
		t.schema.Fields = append(t.schema.Fields, member)
	}
	t.schema.Name = cmp.Or(t.schema.Name, fullName)
	p.named[fullName] = t
	return nil
}

// connectDefault rewrites a default of bytes, which Avro gives as one character a byte.
func connectDefault(connectType string, given json.RawMessage) json.RawMessage {
	var characters *string
	if connectType != "bytes" || json.Unmarshal(given, &characters) != nil || characters == nil {
		return given
	}
	var decoded []byte
	for _, c := range *characters {
		decoded = append(decoded, byte(c))
	}
	return appendQuoted(nil, base64.StdEncoding.AppendEncode(nil, decoded))
}
