// Package record holds the typed values, rows, keys and times that the rest of
// redstream passes around. It does no I/O. Its encodings are stored, so they
// never change.
package record

import (
	"bytes"
	"math"
)

// Kind says how to read a Value. It ignores width: smallint and bigint are
// both KindInt. The numbers are stored.
type Kind uint8

// The kinds of value, each with the field that holds it.
const (
	KindNull        Kind = 0
	KindBool        Kind = 1  // Num: 0 or 1
	KindInt         Kind = 2  // Num
	KindFloat       Kind = 3  // Num: the bits of a float64
	KindDate        Kind = 4  // Num: days since 1970, or an infinity
	KindTime        Kind = 5  // Num: microseconds since midnight
	KindTimestamp   Kind = 6  // Num: microseconds since 1970 on a wall clock, or an infinity
	KindTimestampTZ Kind = 7  // Num: microseconds since 1970 UTC, or an infinity
	KindUnavailable Kind = 8  // the source left the value out because it did not change
	KindDecimal     Kind = 9  // Str: plain digits such as -12.50, or NaN, Infinity, -Infinity
	KindText        Kind = 10 // Str; also the json type, which PostgreSQL keeps as text
	KindBytes       Kind = 11 // Str
	KindUUID        Kind = 12 // Str: 16 bytes
	KindTimeTZ      Kind = 13 // Str: PostgreSQL's 12 bytes
	KindInterval    Kind = 14 // Str: PostgreSQL's 16 bytes
	KindJSONB       Kind = 15 // Str: the document as delivered
	KindArray       Kind = 16 // Str: the encoded elements
)

// Infinity and NegativeInfinity are the Num of an infinite date or timestamp.
const (
	Infinity         int64 = 1<<63 - 1
	NegativeInfinity int64 = -1 << 63
)

// Value is one cell. The zero Value is null.
type Value struct {
	Kind Kind
	Num  int64
	Str  string
}

// Text returns s as a value, which Type.Convert can parse into any other type.
func Text(s string) Value { return Value{Kind: KindText, Str: s} }

// Int returns n as a value.
func Int(n int64) Value { return Value{Kind: KindInt, Num: n} }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.Kind == KindNull }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{Kind: KindBool, Num: 1}
	}
	return Value{Kind: KindBool}
}

// Float returns f as a value.
func Float(f float64) Value { return Value{Kind: KindFloat, Num: int64(math.Float64bits(f))} }

// Bytes returns a copy of b as a value.
func Bytes(b []byte) Value { return Value{Kind: KindBytes, Str: string(b)} }

func (v Value) float() float64 { return math.Float64frombits(uint64(v.Num)) }

// Equal reports whether two values are the same but for presentation and
// width, by the rules of Row.Digest.
func (v Value) Equal(other Value) bool {
	if v == other {
		return true
	}
	var a, b [64]byte
	return bytes.Equal(appendCanonical(a[:0], v), appendCanonical(b[:0], other))
}

// The length of Str in the kinds that have a fixed one.
const (
	uuidSize     = 16
	timeTZSize   = 12
	intervalSize = 16
)

// wellFormed reports whether v has a known kind and the length that it needs.
func (v Value) wellFormed() bool {
	switch v.Kind {
	case KindUUID:
		return len(v.Str) == uuidSize
	case KindTimeTZ:
		return len(v.Str) == timeTZSize
	case KindInterval:
		return len(v.Str) == intervalSize
	default:
		return v.Kind <= KindArray
	}
}

// usesNum reports whether values of the kind are held in Num rather than Str.
func (k Kind) usesNum() bool { return k <= KindUnavailable }

var kindNames = [...]string{
	KindNull: "null", KindBool: "boolean", KindInt: "integer", KindFloat: "floating-point",
	KindDate: "date", KindTime: "time", KindTimestamp: "timestamp", KindTimestampTZ: "timestamptz",
	KindUnavailable: "unavailable", KindDecimal: "numeric", KindText: "text", KindBytes: "bytea",
	KindUUID: "uuid", KindTimeTZ: "timetz", KindInterval: "interval", KindJSONB: "jsonb", KindArray: "array",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "unknown"
	}
	return kindNames[k]
}
