package record

import (
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Key is the values of a row's key columns, encoded so that keys sort bytewise
// as their values do, with null first. No value's encoding is the start of
// another's, so tuples never collide and anything may follow a key of known
// columns. No key starts with 0xFF.
//
// A value starts with its Kind, except for integers and decimals, which share
// the encoding in keynumber.go. Num follows as eight bytes, or one for a
// boolean, a uuid as it is, and any other Str escaped and terminated.
type Key string

var errDamagedKey = errors.New("not a well-formed key")

const (
	signBit = 1 << 63
	// In a key's Str, the bytes 0 and 1 become 1 1 and 1 2, and 0 ends it.
	keyTerminator = 0
	keyEscape     = 1
)

// AppendKey appends one value of a Key. Order and equality hold for the types
// that CanBeKey.
func AppendKey(dst []byte, v Value) []byte {
	switch v.Kind {
	case KindInt:
		return appendIntKey(dst, v.Num)
	case KindDecimal:
		return appendDecimalKey(dst, v.Str)
	}
	dst = append(dst, byte(v.Kind))
	switch v.Kind {
	case KindNull, KindUnavailable:
		return dst
	case KindBool:
		return append(dst, byte(v.Num))
	case KindFloat:
		return binary.BigEndian.AppendUint64(dst, orderedFloatBits(v.float()))
	case KindDate, KindTime, KindTimestamp, KindTimestampTZ:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Num)^signBit)
	case KindUUID:
		return append(dst, v.Str...)
	default:
		return appendEscaped(dst, v.Str)
	}
}

// orderedFloatBits sorts as PostgreSQL does: -0 is 0, and NaN comes last.
func orderedFloatBits(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	default:
		return math.Float64bits(f) | signBit
	}
}

func appendEscaped(dst []byte, s string) []byte {
	start := 0
	for i := range len(s) {
		if s[i] <= keyEscape {
			dst = append(append(dst, s[start:i]...), keyEscape, s[i]+1)
			start = i + 1
		}
	}
	return append(append(dst, s[start:]...), keyTerminator)
}

var keyUnescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

// Values decodes the key. A whole number that fits comes back as an integer,
// whatever its column's type, and any other without trailing zeros.
func (k Key) Values() ([]Value, error) {
	var values []Value
	for rest := string(k); rest != ""; {
		v, after, ok := cutKeyValue(rest)
		if !ok {
			return nil, fmt.Errorf("%w at byte %d", errDamagedKey, len(k)-len(rest))
		}
		values, rest = append(values, v), after
	}
	return values, nil
}

func cutKeyValue(s string) (v Value, rest string, ok bool) {
	v.Kind, rest = Kind(s[0]), s[1:]
	switch v.Kind {
	case KindNull, KindUnavailable:
		return v, rest, true
	case KindBool:
		if rest == "" || rest[0] > 1 {
			return v, "", false
		}
		return Bool(rest[0] == 1), rest[1:], true
	case KindFloat, KindDate, KindTime, KindTimestamp, KindTimestampTZ:
		if len(rest) < 8 {
			return v, "", false
		}
		v.Num = int64(binary.BigEndian.Uint64([]byte(rest[:8])) ^ signBit)
		if v.Kind == KindFloat && v.Num < 0 {
			v.Num ^= math.MaxInt64
		}
		return v, rest[8:], true
	case KindUUID:
		v.Str = rest[:min(uuidSize, len(rest))]
		return v, rest[len(v.Str):], v.wellFormed()
	case KindText, KindBytes, KindTimeTZ, KindInterval, KindJSONB, KindArray:
		v.Str, rest, ok = strings.Cut(rest, "\x00")
		if strings.IndexByte(v.Str, keyEscape) >= 0 {
			v.Str = keyUnescaper.Replace(v.Str)
		}
		return v, rest, ok && v.wellFormed()
	default:
		return cutNumberKey(s)
	}
}

// String returns the key for messages, such as "1, abc, null".
func (k Key) String() string {
	values, err := k.Values()
	if err != nil {
		return fmt.Sprintf("(damaged key %x)", string(k))
	}
	texts := make([]string, len(values))
	for i, v := range values {
		if texts[i] = v.String(); v.IsNull() {
			texts[i] = "null"
		}
	}
	return strings.Join(texts, ", ")
}

// BSK is the surrogate of a business key: a hash of its domain and Key.
type BSK [16]byte

// NewBSK returns the MD5 of the domain, encoded as a key's text, and the key.
func NewBSK(domain string, key Key) BSK {
	var short [256]byte
	return md5.Sum(append(AppendKey(short[:0], Text(domain)), key...))
}

// Value returns the BSK as a uuid.
func (b BSK) Value() Value { return Value{Kind: KindUUID, Str: string(b[:])} }

// Partition returns which of count partitions owns the BSK: its last eight
// bytes, big-endian, modulo count, which must be positive.
func (b BSK) Partition(count int) int { return int(binary.BigEndian.Uint64(b[8:]) % uint64(count)) }
