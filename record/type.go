package record

// Base is a PostgreSQL type without its modifiers.
type Base uint8

// The types that a column can have.
const (
	Unknown Base = iota
	Boolean
	Smallint
	Integer
	Bigint
	Real
	Double
	Numeric
	PlainText
	Varchar
	Char
	Bytea
	Date
	Time
	TimeTZ
	Timestamp
	TimestampTZ
	Interval
	UUID
	JSON
	JSONB
)

// Type is the type of a column. Types are comparable with ==, and
// Type{Base: b} is b without modifiers.
type Type struct {
	Base Base
	// Array makes it a one-dimensional array of the type.
	Array bool
	// Nested, because Go keeps only structs of up to four fields in registers.
	Modifier
}

// Modifier is what stands in brackets after a type's name.
type Modifier struct {
	// Sized says that Size and Scale apply.
	Sized bool
	// Size is the length of text, the precision of a numeric or the
	// fractional digits of a time.
	Size  int
	Scale int
}
