package record

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var errNotInterval = errors.New("not an interval; write it as P1Y2M3DT4H5M6S or as 1 day 02:00:00")

// NewInterval returns an interval. As in PostgreSQL, its three parts are kept
// apart, because months and days vary in length.
func NewInterval(months, days int32, micros int64) Value {
	packed := binary.BigEndian.AppendUint64(make([]byte, 0, intervalSize), uint64(micros))
	packed = binary.BigEndian.AppendUint32(packed, uint32(days))
	packed = binary.BigEndian.AppendUint32(packed, uint32(months))
	return Value{Kind: KindInterval, Str: string(packed)}
}

func (v Value) interval() (months, days int32, micros int64) {
	packed := []byte(v.Str)
	return int32(binary.BigEndian.Uint32(packed[12:])), int32(binary.BigEndian.Uint32(packed[8:])), int64(binary.BigEndian.Uint64(packed))
}

func (t Type) toInterval(v Value) (Value, error) {
	if v.Kind == KindText {
		var err error
		if v, err = parseInterval(v.Str); err != nil {
			return Value{}, err
		}
	}
	if v.Kind != KindInterval {
		return Value{}, errWrongKind
	}
	months, days, micros := v.interval()
	rounded := t.roundMicros(micros)
	overflowed := rounded != 0 && (rounded < 0) != (micros < 0)
	if v = NewInterval(months, days, rounded); overflowed || v == longestInterval || v == shortestInterval {
		return Value{}, errOutOfRange
	}
	return v, nil
}

// From version 17, PostgreSQL takes these two for the infinities.
var (
	longestInterval  = NewInterval(math.MaxInt32, math.MaxInt32, math.MaxInt64)
	shortestInterval = NewInterval(math.MinInt32, math.MinInt32, math.MinInt64)
)

// Both forms capture years, months, weeks, days, hours, minutes and seconds.
// The worded one also captures a clock's sign, hours, minutes and seconds.
var (
	isoInterval = intervalSyntax(
		`^P(?:<n>Y)?(?:<n>M)?(?:<n>W)?(?:<n>D)?(?:T(?:<n>H)?(?:<n>M)?(?:<s>S)?)?$`)
	wordedInterval = intervalSyntax(
		`(?i)^(?:<n> years? )?(?:<n> mon(?:th)?s? )?(?:<n> weeks? )?(?:<n> days? )?` +
			`(?:(?:<n> hours? )?(?:<n> min(?:ute)?s? )?(?:<s> sec(?:ond)?s? )?` +
			`|([+-]?)(\d{1,19}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? )$`)
)

func intervalSyntax(pattern string) *regexp.Regexp {
	numbers := strings.NewReplacer("<n>", `([+-]?\d{1,19})`, "<s>", `([+-]?\d{1,19}(?:\.\d+)?)`)
	return regexp.MustCompile(numbers.Replace(pattern))
}

func parseInterval(s string) (Value, error) {
	match := isoInterval.FindStringSubmatch(s)
	if match == nil {
		match = wordedInterval.FindStringSubmatch(s + " ")
	}
	if match == nil || strings.Join(match[1:], "") == "" {
		return Value{}, errNotInterval
	}
	years, months, weeks, days, hours, minutes, seconds := match[1], match[2], match[3], match[4], match[5], match[6], match[7]
	if clock := match[8:]; len(clock) > 0 && clock[1] != "" {
		sign := clock[0]
		hours, minutes, seconds = sign+clock[1], sign+clock[2], sign+"0"+clock[3]
	}
	seconds, fraction, _ := strings.Cut(seconds, ".")
	fractionPart := big.NewInt(fractionMicros(fraction))
	if strings.HasPrefix(seconds, "-") {
		fractionPart.Neg(fractionPart)
	}
	allMonths, monthsFit := sumWithin(math.MaxInt32, times(years, 12), times(months, 1))
	allDays, daysFit := sumWithin(math.MaxInt32, times(weeks, 7), times(days, 1))
	micros, microsFit := sumWithin(math.MaxInt64,
		times(hours, microsPerHour), times(minutes, microsPerMinute), times(seconds, microsPerSecond), fractionPart)
	if !monthsFit || !daysFit || !microsFit {
		return Value{}, errOutOfRange
	}
	return NewInterval(int32(allMonths), int32(allDays), micros), nil
}

// times multiplies a captured count, which is 0 if absent, by its unit.
func times(count string, unit int64) *big.Int {
	n, present := new(big.Int).SetString(count, 10)
	if !present {
		return new(big.Int)
	}
	return n.Mul(n, big.NewInt(unit))
}

// sumWithin adds terms and reports whether a signed integer up to limit holds the sum.
func sumWithin(limit int64, terms ...*big.Int) (int64, bool) {
	sum := new(big.Int)
	for _, term := range terms {
		sum.Add(sum, term)
	}
	n := sum.Int64()
	return n, sum.IsInt64() && n <= limit && n >= -limit-1
}

// appendInterval writes IntervalStyle iso_8601.
func appendInterval(dst []byte, v Value) []byte {
	months, days, micros := v.interval()
	if months == 0 && days == 0 && micros == 0 {
		return append(dst, "PT0S"...)
	}
	part := func(count int64, unit byte) {
		if count != 0 {
			dst = append(strconv.AppendInt(dst, count, 10), unit)
		}
	}
	dst = append(dst, 'P')
	part(int64(months/12), 'Y')
	part(int64(months%12), 'M')
	part(int64(days), 'D')
	if micros != 0 {
		dst = append(dst, 'T')
	}
	part(micros/microsPerHour, 'H')
	part(micros%microsPerHour/microsPerMinute, 'M')
	if micros %= microsPerMinute; micros != 0 {
		if micros < 0 {
			dst, micros = append(dst, '-'), -micros
		}
		dst = strconv.AppendInt(dst, micros/microsPerSecond, 10)
		dst = append(appendFraction(dst, micros%microsPerSecond), 'S')
	}
	return dst
}
