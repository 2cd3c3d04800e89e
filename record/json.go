package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/valyala/fastjson"
)

const (
	// maxJSONDepth is within both PostgreSQL's stack and fastjson.MaxDepth.
	maxJSONDepth = 256
	// maxJSONBSize keeps even a list of single digits within jsonb's 256 MiB.
	maxJSONBSize = 32 << 20
)

var (
	errNotJSON       = errors.New("not a JSON document; correct it or use text")
	errJSONTooDeep   = fmt.Errorf("JSON nested more than %d levels deep; flatten it or use text", maxJSONDepth)
	errJSONBTooLarge = errors.New("JSON larger than 32 MiB; use json or text")
	errJSONBEscape   = errors.New("JSON with an escaped NUL or a lone surrogate, which jsonb cannot store; remove it or use json")
	errJSONBNumber   = errors.New("JSON with a number that jsonb cannot store; quote it or use json")
)

func (t Type) toJSON(v Value) (Value, error) {
	if v.Kind != KindText && v.Kind != KindJSONB {
		return Value{}, errWrongKind
	}
	if t.Base == JSONB && len(v.Str) > maxJSONBSize {
		return Value{}, errJSONBTooLarge
	}
	if err := checkText(v.Str); err != nil {
		return Value{}, err
	}
	if !json.Valid([]byte(v.Str)) {
		return Value{}, errNotJSON
	}
	return Value{Kind: t.Kind(), Str: v.Str}, checkJSONLimits(v.Str, t.Base == JSONB)
}

// checkJSONLimits looks in valid JSON for what PostgreSQL would still refuse.
func checkJSONLimits(rest string, jsonb bool) error {
	depth, inString := 0, false
	for rest != "" {
		length := 1
		switch c := rest[0]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			var storable bool
			if length, storable = scanEscape(rest); jsonb && !storable {
				return errJSONBEscape
			}
		case inString:
		case c == '[' || c == '{':
			if depth++; depth > maxJSONDepth {
				return errJSONTooDeep
			}
		case c == ']' || c == '}':
			depth--
		case jsonb && isDigit(c):
			length = len(rest) - len(strings.TrimLeft(rest, "0123456789.eE+-"))
			var d decimal
			if !d.scan(rest[:length]) || !d.fitsNumeric() {
				return errJSONBNumber
			}
		}
		rest = rest[length:]
	}
	return nil
}

// scanEscape measures the escape or surrogate pair that s starts with.
func scanEscape(s string) (length int, storable bool) {
	const unitLength = len(`\u0000`)
	first, isUnit := codeUnit(s)
	if !isUnit {
		return 2, true
	}
	if second, _ := codeUnit(s[unitLength:]); utf16.DecodeRune(first, second) != unicode.ReplacementChar {
		return 2 * unitLength, true
	}
	return unitLength, first != 0 && !utf16.IsSurrogate(first)
}

func codeUnit(s string) (rune, bool) {
	digits, ok := strings.CutPrefix(s, `\u`)
	if !ok {
		return 0, false
	}
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit), err == nil
}

var jsonParsers fastjson.ParserPool

// appendCanonicalJSON writes bytes that are the same for all spellings of a document.
func appendCanonicalJSON(dst []byte, document string) []byte {
	parser := jsonParsers.Get()
	defer jsonParsers.Put(parser)
	root, err := parser.Parse(document)
	if err != nil {
		// Convert would have refused it, so it equals only itself.
		return appendSized(append(dst, '?'), document)
	}
	return appendJSONNode(dst, root)
}

func appendJSONNode(dst []byte, node *fastjson.Value) []byte {
	switch node.Type() {
	case fastjson.TypeObject:
		return appendJSONObject(dst, node.GetObject())
	case fastjson.TypeArray:
		elements := node.GetArray()
		dst = binary.AppendUvarint(append(dst, '['), uint64(len(elements)))
		for _, element := range elements {
			dst = appendJSONNode(dst, element)
		}
		return dst
	case fastjson.TypeString:
		return appendSized(append(dst, '"'), node.GetStringBytes())
	case fastjson.TypeNumber:
		return appendDecimalKey(append(dst, '#'), node.String())
	case fastjson.TypeTrue:
		return append(dst, 't')
	case fastjson.TypeFalse:
		return append(dst, 'f')
	default:
		return append(dst, 'n')
	}
}

func appendJSONObject(dst []byte, object *fastjson.Object) []byte {
	type member struct {
		name  []byte
		value *fastjson.Value
	}
	members := make([]member, 0, object.Len())
	object.Visit(func(name []byte, value *fastjson.Value) { members = append(members, member{name, value}) })
	slices.Reverse(members) // of members with one name, jsonb keeps the last
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	members = slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name, b.name) })
	dst = binary.AppendUvarint(append(dst, '{'), uint64(len(members)))
	for _, m := range members {
		dst = appendJSONNode(appendSized(dst, m.name), m.value)
	}
	return dst
}
