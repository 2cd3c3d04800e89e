package record

import (
	"encoding/binary"
	"iter"
	"math"
)

// ColumnID identifies a column for good, whatever its name and place.
type ColumnID uint16

// Row is the non-null fields of one row, in ascending column id. Each field is
// the id as a uvarint, the kind as a byte, and then Num as a varint or Str as a
// uvarint length and bytes.
type Row string

// AppendField appends one field of a Row, or nothing for null. The caller
// appends fields in ascending id.
func AppendField(dst []byte, id ColumnID, v Value) []byte {
	if v.IsNull() {
		return dst
	}
	return appendValue(binary.AppendUvarint(dst, uint64(id)), v)
}

func appendValue(dst []byte, v Value) []byte {
	dst = append(dst, byte(v.Kind))
	switch {
	case v.IsNull():
		return dst
	case v.Kind.usesNum():
		return binary.AppendVarint(dst, v.Num)
	default:
		return appendSized(dst, v.Str)
	}
}

func appendSized[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// cutValue reads what appendValue wrote.
func cutValue(s string) (v Value, rest string, ok bool) {
	if s == "" {
		return Value{}, "", false
	}
	if v.Kind = Kind(s[0]); v.IsNull() {
		return v, s[1:], true
	}
	n, rest, ok := cutUvarint(s[1:])
	if v.Kind.usesNum() {
		v.Num = int64(n>>1) ^ -int64(n&1) // undoes the varint's zigzag
		return v, rest, ok
	}
	if !ok || n > uint64(len(rest)) {
		return Value{}, "", false
	}
	v.Str = rest[:n]
	return v, rest[n:], v.wellFormed()
}

// cutUvarint is binary.Uvarint for a string, small enough to be inlined.
func cutUvarint(s string) (n uint64, rest string, ok bool) {
	for i := 0; i < len(s) && i < binary.MaxVarintLen64; i++ {
		if n |= uint64(s[i]&0x7f) << (7 * i & 63); s[i] < 0x80 {
			return n, s[i+1:], true
		}
	}
	return 0, "", false
}

// Fields yields the row's fields, whose values share its memory. It stops at
// damaged bytes.
func (r Row) Fields() iter.Seq2[ColumnID, Value] {
	return func(yield func(ColumnID, Value) bool) {
		for rest := string(r); rest != ""; {
			id, v, after, ok := cutField(rest)
			if !ok || !yield(id, v) {
				return
			}
			rest = after
		}
	}
}

func cutField(s string) (id ColumnID, v Value, rest string, ok bool) {
	number, rest, ok := cutUvarint(s)
	if !ok || number > math.MaxUint16 {
		return 0, Value{}, "", false
	}
	v, rest, ok = cutValue(rest)
	return ColumnID(number), v, rest, ok && !v.IsNull()
}

// Get returns the value of a column, which is null if the row has none.
func (r Row) Get(id ColumnID) Value {
	for found, v := range r.Fields() {
		if found == id {
			return v
		}
		if found > id {
			break
		}
	}
	return Value{}
}

// Incomplete reports whether the row has an unavailable field.
func (r Row) Incomplete() bool {
	for _, v := range r.Fields() {
		if v.Kind == KindUnavailable {
			return true
		}
	}
	return false
}

// FillFrom returns r with each unavailable field set to its value in previous,
// or to null if previous has none.
func (r Row) FillFrom(previous Row) Row {
	if !r.Incomplete() {
		return r
	}
	filled := make([]byte, 0, len(r)+len(previous))
	for id, v := range r.Fields() {
		if v.Kind == KindUnavailable {
			v = previous.Get(id)
		}
		filled = AppendField(filled, id, v)
	}
	return Row(filled)
}
