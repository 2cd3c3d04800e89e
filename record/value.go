// Package record holds the typed values, rows, keys and times that the rest of
// redstream passes around. It does no I/O. Its encodings are stored, so they
// never change.
package record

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
