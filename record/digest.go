package record

import (
	"encoding/binary"
	"sync"

	"github.com/zeebo/xxh3"
)

// Digest is the 128-bit XXH3 hash of a row's content.
type Digest [16]byte

var digestBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 1024)) }}

// Digest hashes the row without regard to presentation and width: 1.5 is 1.50,
// the integer 2 is the decimal 2.0, -0 is 0, all NaNs are one, and jsonb counts
// by content. Null differs from empty text, and an interval of one day differs
// from one of 24 hours.
func (r Row) Digest() Digest {
	buffer := digestBuffers.Get().(*[]byte)
	defer digestBuffers.Put(buffer)
	canonical := (*buffer)[:0]
	for id, v := range r.Fields() {
		canonical = appendCanonical(binary.AppendUvarint(canonical, uint64(id)), v)
	}
	*buffer = canonical
	return xxh3.Hash128(canonical).Bytes()
}

// appendCanonical writes self-delimiting bytes that only equal values share.
func appendCanonical(dst []byte, v Value) []byte {
	switch v.Kind {
	case KindInt, KindDecimal, KindFloat:
		return AppendKey(dst, v)
	case KindJSONB:
		return appendCanonicalJSON(append(dst, byte(KindJSONB)), v.Str)
	case KindArray:
		const endOfArray = 0xFF // starts no value
		dst = append(dst, byte(KindArray))
		for element := range v.Elements() {
			dst = appendCanonical(dst, element)
		}
		return append(dst, endOfArray)
	default:
		return appendValue(dst, v)
	}
}
