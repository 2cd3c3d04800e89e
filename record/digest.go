package record

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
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
	// Most rows are their own canonical form, and need no copy.
	var buffer *[]byte
	copied := 0
	for rest := string(r); rest != ""; {
		id, v, after, ok := cutField(rest)
		if !ok {
			break
		}
		if !v.isCanonical() {
			if buffer == nil {
				buffer = digestBuffers.Get().(*[]byte)
				*buffer = (*buffer)[:0]
			}
			*buffer = appendCanonical(binary.AppendUvarint(append(*buffer, r[copied:len(r)-len(rest)]...), uint64(id)), v)
			copied = len(r) - len(after)
		}
		rest = after
	}
	if buffer == nil {
		return xxh3.HashString128(string(r)).Bytes()
	}
	defer digestBuffers.Put(buffer)
	*buffer = append(*buffer, r[copied:]...)
	return xxh3.Hash128(*buffer).Bytes()
}

// isCanonical reports whether appendCanonical is sure to write what appendValue does.
func (v Value) isCanonical() bool {
	switch v.Kind {
	case KindDecimal:
		return strings.IndexByte(v.Str, '.') >= 0 && v.Str[len(v.Str)-1] != '0'
	case KindFloat:
		return v.Num == 0 || v.float() != 0 && !math.IsNaN(v.float())
	default:
		return v.Kind != KindJSONB && v.Kind != KindArray
	}
}

// appendCanonical writes self-delimiting bytes that only equal values share.
func appendCanonical(dst []byte, v Value) []byte {
	switch v.Kind {
	case KindDecimal:
		if strings.Contains(v.Str, ".") {
			v.Str = strings.TrimSuffix(strings.TrimRight(v.Str, "0"), ".")
		}
		if !strings.Contains(v.Str, ".") {
			if whole, err := strconv.ParseInt(v.Str, 10, 64); err == nil {
				v = Int(whole)
			}
		}
	case KindFloat:
		if math.IsNaN(v.float()) {
			v = Float(math.NaN())
		} else if v.float() == 0 {
			v = Float(0)
		}
	case KindJSONB:
		return appendCanonicalJSON(append(dst, byte(KindJSONB)), v.Str)
	case KindArray:
		const endOfArray = 0xFF // starts no value
		dst = append(dst, byte(KindArray))
		for element := range v.Elements() {
			dst = appendCanonical(dst, element)
		}
		return append(dst, endOfArray)
	}
	return appendValue(dst, v)
}

// Equal reports whether two rows have the same Digest.
func (r Row) Equal(other Row) bool {
	for a, b := string(r), string(other); a != b; {
		idA, x, restA, okA := cutField(a)
		idB, y, restB, okB := cutField(b)
		if !okA || !okB || idA != idB || x != y && (x.isCanonical() && y.isCanonical() || !x.Equal(y)) {
			return false
		}
		a, b = restA, restB
	}
	return true
}
