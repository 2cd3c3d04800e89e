package record

import (
	"math/big"
	"strconv"
	"strings"
)

// The limits of PostgreSQL's numeric.
const (
	maxWholeDigits    = 131072
	maxFractionDigits = 16383
	// maxExponent bounds the zeros that writing out an exponent can add.
	maxExponent = maxWholeDigits + maxFractionDigits
)

// The decimals and floats that have no digits.
const (
	notANumber       = "NaN"
	plusInfinityText = "Infinity"
	negInfinityText  = "-Infinity"
)

// Decimal returns unscaled × 10^-scale as a value. The scale may be negative.
func Decimal(unscaled *big.Int, scale int) Value {
	digits := unscaled.String()
	if scale > maxExponent || scale < -maxExponent {
		// Too long to write out. Convert refuses it.
		return Value{Kind: KindDecimal, Str: digits + "e" + strconv.Itoa(-scale)}
	}
	var d decimal
	d.scan(digits)
	d.exponent = -scale
	d.dropExponent()
	return d.value(digits)
}

// decimal is the number whole.fraction × 10^exponent. Its parts are slices of
// the text that it was read from, so reading allocates nothing. It is changed in
// place, since copying it would cost more than all else.
type decimal struct {
	negative bool
	whole    string // without leading zeros
	fraction string
	exponent int
}

// scan reads a finite number such as -12.50, .5 or 1e3 into d, which must be zero.
func (d *decimal) scan(s string) (ok bool) {
	d.negative, s = cutSign(s)
	d.whole, s = cutDigits(s)
	if s != "" && s[0] == '.' {
		d.fraction, s = cutDigits(s[1:])
	}
	if d.whole == "" && d.fraction == "" {
		return false
	}
	d.whole = strings.TrimLeft(d.whole, "0")
	if s == "" {
		return true
	}
	if s[0] != 'e' && s[0] != 'E' {
		return false
	}
	exponent, err := strconv.ParseInt(s[1:], 10, 32)
	d.exponent = int(exponent)
	return err == nil
}

func cutSign(s string) (negative bool, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

func cutDigits(s string) (digits, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return s[:end], s[end:]
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// specialNumber returns the usual spelling of NaN or an infinity, else "".
func specialNumber(s string) string {
	negative, word := cutSign(s)
	switch {
	case strings.EqualFold(s, notANumber):
		return notANumber
	case !strings.EqualFold(word, "infinity") && !strings.EqualFold(word, "inf"):
		return ""
	case negative:
		return negInfinityText
	default:
		return plusInfinityText
	}
}

// significand is the digits of a decimal without zeros at either end, which
// all spellings of one number share. The number is 0.digits × 10^point.
type significand struct {
	head, tail string // the digits, in two pieces to avoid joining them
	point      int
}

func (d *decimal) significand() (s significand) {
	s.head, s.tail, s.point = d.whole, strings.TrimRight(d.fraction, "0"), len(d.whole)+d.exponent
	if s.tail == "" {
		s.head = strings.TrimRight(s.head, "0")
	} else if s.head == "" {
		digits := strings.TrimLeft(s.tail, "0")
		s.point -= len(s.tail) - len(digits)
		s.tail = digits
	}
	return s
}

func (s *significand) length() int { return len(s.head) + len(s.tail) }

// digit returns the digit at index i, and 0 beyond either end.
func (s *significand) digit(i int) int {
	switch {
	case i < 0 || i >= s.length():
		return 0
	case i < len(s.head):
		return int(s.head[i] - '0')
	default:
		return int(s.tail[i-len(s.head)] - '0')
	}
}

// below reports whether the number's magnitude is less than 10^power.
func (d *decimal) below(power int) bool {
	if len(d.whole)+d.exponent <= power {
		return true
	}
	s := d.significand()
	return s.length() == 0 || s.point <= power
}

func (d *decimal) isZero() bool { return d.whole == "" && strings.TrimLeft(d.fraction, "0") == "" }

func (d *decimal) exponentInRange() bool { return max(d.exponent, -d.exponent) <= maxExponent }

// fitsNumeric reports whether a numeric without modifiers holds the number.
func (d *decimal) fitsNumeric() bool {
	return d.exponentInRange() && d.below(maxWholeDigits) && len(d.fraction)-d.exponent <= maxFractionDigits
}

// dropExponent moves the point by the exponent, which must be in range.
func (d *decimal) dropExponent() {
	if d.exponent == 0 {
		return
	}
	digits, point := d.whole+d.fraction, len(d.whole)+d.exponent
	if point < 0 {
		digits, point = strings.Repeat("0", -point)+digits, 0
	}
	digits += strings.Repeat("0", max(0, point-len(digits)))
	d.whole, d.fraction, d.exponent = strings.TrimLeft(digits[:point], "0"), digits[point:], 0
}

// round rounds a decimal without an exponent, halves away from zero.
func (d *decimal) round(scale int) {
	switch {
	case len(d.fraction) <= scale:
		return
	case scale >= 0 && d.fraction[scale] < '5':
		d.fraction = d.fraction[:scale]
		return
	case len(d.whole)+scale < 0:
		*d = decimal{}
		return
	}
	digits := []byte("0" + d.whole + d.fraction) // the 0 takes the last carry
	keep := 1 + len(d.whole) + scale
	if digits[keep] >= '5' {
		last := keep - 1
		for ; digits[last] == '9'; last-- {
			digits[last] = '0'
		}
		digits[last]++
	}
	d.whole, d.fraction, d.exponent = strings.TrimLeft(string(digits[:keep]), "0"), "", -scale
	d.dropExponent()
}

// value writes a decimal without an exponent in plain digits. It reuses source
// if that starts with them.
func (d *decimal) value(source string) Value {
	text := make([]byte, 0, 64)
	if d.negative && !d.isZero() {
		text = append(text, '-')
	}
	if d.whole == "" {
		text = append(text, '0')
	}
	text = append(text, d.whole...)
	if d.fraction != "" {
		text = append(append(text, '.'), d.fraction...)
	}
	if len(text) <= len(source) && string(text) == source[:len(text)] {
		return Value{Kind: KindDecimal, Str: source[:len(text)]}
	}
	return Value{Kind: KindDecimal, Str: string(text)}
}

// int64 returns the number if it is whole and fits.
func (d *decimal) int64() (int64, error) {
	const maxDigits = 19
	s := d.significand()
	switch {
	case s.length() == 0:
		return 0, nil
	case s.length() > s.point:
		return 0, errNotWhole
	case s.point > maxDigits:
		return 0, errOutOfRange
	}
	var magnitude uint64
	for i := range s.point {
		magnitude = magnitude*10 + uint64(s.digit(i))
	}
	switch {
	case d.negative && magnitude <= 1<<63:
		return int64(-magnitude), nil
	case magnitude < 1<<63:
		return int64(magnitude), nil
	default:
		return 0, errOutOfRange
	}
}
