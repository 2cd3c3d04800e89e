package record

import (
	"encoding/binary"
	"strconv"
)

// In a key, the number 0.digits × 10^point starts with the byte zeroTag plus
// its class, or minus its class if it is negative. A point that the class does
// not give follows in four bytes. Then each byte holds two digits, doubled, and
// plus one unless it is the last. After the first byte, a negative number has
// every bit inverted.
const (
	zeroTag = 0x80

	classFraction = 1  // point <= 0
	maxShortPoint = 20 // up to here, the class is classFraction + point
	classLarge    = classFraction + maxShortPoint + 1
	classInfinity = classLarge + 1
	classNaN      = classInfinity + 1

	pointBias = 1 << 31
)

func appendIntKey(dst []byte, n int64) []byte {
	var buffer [20]byte
	negative, digits := cutSign(string(strconv.AppendInt(buffer[:0], n, 10)))
	return appendFiniteKey(dst, &decimal{negative: negative, whole: digits})
}

func appendDecimalKey(dst []byte, text string) []byte {
	var d decimal
	switch {
	case d.scan(text):
		return appendFiniteKey(dst, &d)
	case text == plusInfinityText:
		return append(dst, zeroTag+classInfinity)
	case text == negInfinityText:
		return append(dst, zeroTag-classInfinity)
	default:
		return append(dst, zeroTag+classNaN)
	}
}

func appendFiniteKey(dst []byte, d *decimal) []byte {
	digits := d.significand()
	length := digits.length()
	if length == 0 {
		return append(dst, zeroTag)
	}
	class := byte(min(max(classFraction+digits.point, classFraction), classLarge))
	tag, invert := zeroTag+class, uint32(0)
	if d.negative {
		tag, invert = zeroTag-class, ^invert
	}
	dst = append(dst, tag)
	if class == classFraction || class == classLarge {
		dst = binary.BigEndian.AppendUint32(dst, (uint32(digits.point)+pointBias)^invert)
	}
	for i := 0; i < length; i += 2 {
		pair := byte(digits.digit(i)*10 + digits.digit(i+1))
		dst = append(dst, (2*pair+1)^byte(invert))
	}
	dst[len(dst)-1] ^= 1
	return dst
}

func cutNumberKey(s string) (v Value, rest string, ok bool) {
	class, rest := int(s[0])-zeroTag, s[1:]
	switch class {
	case 0:
		return Int(0), rest, true
	case classNaN:
		return Value{Kind: KindDecimal, Str: notANumber}, rest, true
	case classInfinity:
		return Value{Kind: KindDecimal, Str: plusInfinityText}, rest, true
	case -classInfinity:
		return Value{Kind: KindDecimal, Str: negInfinityText}, rest, true
	}
	d, invert := decimal{negative: class < 0}, uint32(0)
	if d.negative {
		class, invert = -class, ^invert
	}
	d.exponent = class - classFraction
	if class == classFraction || class == classLarge {
		if len(rest) < 4 {
			return Value{}, "", false
		}
		d.exponent = int(int32(binary.BigEndian.Uint32([]byte(rest[:4])) ^ invert - pointBias))
		rest = rest[4:]
	}
	d.fraction, rest, ok = cutKeyDigits(rest, byte(invert))
	if !ok || class > classLarge || !d.exponentInRange() {
		return Value{}, "", false
	}
	if n, err := d.int64(); err == nil {
		return Int(n), rest, true
	}
	d.dropExponent()
	return d.value(""), rest, true
}

func cutKeyDigits(s string, invert byte) (digits, rest string, ok bool) {
	text := make([]byte, 0, 32)
	for i := range len(s) {
		pair, last := (s[i]^invert)/2, (s[i]^invert)%2 == 0
		if pair > 99 {
			break
		}
		text = append(text, '0'+pair/10)
		if !last || pair%10 != 0 {
			text = append(text, '0'+pair%10)
		}
		if last {
			return string(text), s[i+1:], true
		}
	}
	return "", "", false
}
