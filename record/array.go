package record

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"
)

var (
	errNotArray        = errors.New(`not an array; write it as {1,2} or {"a b",NULL}`)
	errNestedArray     = errors.New("an array of more than one dimension; flatten it or use text")
	errArrayBounds     = errors.New("an array with its own bounds, which would be lost; write it as {1,2} or use text")
	errArrayIncomplete = errors.New("an array with an unavailable element; mark the whole array as unavailable")
)

// Array returns a one-dimensional array of elements, which may be null.
func Array(elements []Value) Value {
	var encoded []byte
	for _, element := range elements {
		encoded = appendValue(encoded, element)
	}
	return Value{Kind: KindArray, Str: string(encoded)}
}

// Elements yields the elements of an array, and nothing for another kind.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind != KindArray {
			return
		}
		for rest := v.Str; rest != ""; {
			element, after, ok := cutValue(rest)
			if !ok || !yield(element) {
				return
			}
			rest = after
		}
	}
}

func (t Type) toArray(v Value, zone *time.Location) (Value, error) {
	if v.Kind == KindText {
		elements, err := parseArray(trimBlanks(v.Str))
		if err != nil {
			return Value{}, err
		}
		v = Array(elements)
	}
	if v.Kind != KindArray {
		return Value{}, errWrongKind
	}
	var converted []Value
	for element := range v.Elements() {
		switch element.Kind {
		case KindArray:
			return Value{}, errNestedArray
		case KindUnavailable:
			return Value{}, errArrayIncomplete
		}
		element, err := t.Element().Convert(element, zone)
		if err != nil {
			return Value{}, fmt.Errorf("element %d: %w", len(converted)+1, err)
		}
		converted = append(converted, element)
	}
	return Array(converted), nil
}

// parseArray splits PostgreSQL's array literal into texts and nulls.
func parseArray(s string) ([]Value, error) {
	if strings.HasPrefix(s, "[") && strings.Contains(s, "]={") {
		return nil, errArrayBounds
	}
	if len(s) < 2 || s[0] != '{' || s[len(s)-1] != '}' {
		return nil, errNotArray
	}
	rest := trimBlanks(s[1 : len(s)-1])
	if rest == "" {
		return nil, nil
	}
	var elements []Value
	for more := true; more; {
		element, after, err := cutElement(strings.TrimLeft(rest, blanks))
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
		if rest, more = strings.CutPrefix(strings.TrimLeft(after, blanks), ","); !more && rest != "" {
			return nil, errNotArray
		}
	}
	return elements, nil
}

func cutElement(s string) (element Value, rest string, err error) {
	if strings.HasPrefix(s, "{") {
		return Value{}, "", errNestedArray
	}
	if quoted, ok := strings.CutPrefix(s, `"`); ok {
		return cutQuotedElement(quoted)
	}
	end := strings.IndexAny(s, `,{}"\`)
	if end < 0 {
		end = len(s)
	}
	switch text := trimBlanks(s[:end]); {
	case text == "":
		return Value{}, "", errNotArray
	case strings.EqualFold(text, "NULL"):
		return Value{}, s[end:], nil
	default:
		return Text(text), s[end:], nil
	}
}

func cutQuotedElement(s string) (element Value, rest string, err error) {
	var text []byte
	for i := 0; i < len(s); i++ {
		if s[i] == '"' {
			return Text(string(text)), s[i+1:], nil
		}
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		text = append(text, s[i])
	}
	return Value{}, "", errNotArray
}

var elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func formatArray(v Value) string {
	var texts []string
	for element := range v.Elements() {
		text := element.String()
		switch {
		case element.IsNull():
			text = "NULL"
		case element.Kind == KindArray:
		case text == "" || strings.EqualFold(text, "NULL") || strings.ContainsAny(text, `,{}"\`+blanks):
			text = `"` + elementEscaper.Replace(text) + `"`
		}
		texts = append(texts, text)
	}
	return "{" + strings.Join(texts, ",") + "}"
}
