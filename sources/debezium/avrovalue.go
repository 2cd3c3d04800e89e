package debezium

import (
	"encoding/base64"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/valyala/fastjson"
)

// avroValue is a value that was read from Avro.
type avroValue struct {
	// kind is the type that the value would have in JSON.
	kind    fastjson.Type
	content avroContent
	// name is that of a record's field or a map's entry.
	name []byte
	// number is an integer, or the bits of a float64.
	number int64
	// data is nil unless kind is a string.
	data []byte
	// members is only meaningful in an object or an array.
	members []avroValue
}

// avroContent tells apart what JSON writes alike.
type avroContent uint8

const (
	holdsOther avroContent = iota
	holdsInteger
	holdsFloat
	holdsDouble
	holdsBinary
)

func (v *avroValue) float() float64 { return math.Float64frombits(uint64(v.number)) }

// setFloat makes strings of NaN and the infinities, as JsonConverter does.
func (v *avroValue) setFloat(f float64, content avroContent) {
	switch {
	case math.IsNaN(f):
		v.kind, v.data = fastjson.TypeString, []byte("NaN")
	case math.IsInf(f, 1):
		v.kind, v.data = fastjson.TypeString, []byte("Infinity")
	case math.IsInf(f, -1):
		v.kind, v.data = fastjson.TypeString, []byte("-Infinity")
	default:
		v.kind, v.content, v.number = fastjson.TypeNumber, content, int64(math.Float64bits(f))
	}
}

// isUnicode reports whether all text in v is valid UTF-8.
func (v *avroValue) isUnicode() bool {
	if v.kind != fastjson.TypeObject && v.kind != fastjson.TypeArray {
		return v.data == nil || v.content == holdsBinary || utf8.Valid(v.data)
	}
	for i := range v.members {
		if member := &v.members[i]; !utf8.Valid(member.name) || !member.isUnicode() {
			return false
		}
	}
	return true
}

func (v *avroValue) appendJSON(dst []byte) []byte {
	switch {
	case v.content == holdsInteger:
		return strconv.AppendInt(dst, v.number, 10)
	case v.content == holdsFloat:
		return strconv.AppendFloat(dst, v.float(), 'g', -1, 32)
	case v.content == holdsDouble:
		return strconv.AppendFloat(dst, v.float(), 'g', -1, 64)
	case v.content == holdsBinary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.data), '"')
	case v.kind == fastjson.TypeString:
		return appendQuoted(dst, v.data)
	case v.kind == fastjson.TypeArray:
		dst = append(dst, '[')
		for i := range v.members {
			dst = v.members[i].appendJSON(appendComma(dst, i))
		}
		return append(dst, ']')
	case v.kind == fastjson.TypeObject:
		dst = append(dst, '{')
		for i := range v.members {
			dst = append(appendQuoted(appendComma(dst, i), v.members[i].name), ':')
			dst = v.members[i].appendJSON(dst)
		}
		return append(dst, '}')
	default:
		return append(dst, v.kind.String()...) // null, true or false
	}
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

// appendQuoted writes a JSON string. Unlike encoding/json it keeps invalid
// UTF-8, so that the value is rejected rather than altered.
func appendQuoted(dst, text []byte) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
