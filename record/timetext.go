package record

import (
	"math"
	"strconv"
	"strings"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
	// maxOffset is the widest offset from UTC that PostgreSQL takes, in seconds.
	maxOffset = 16*60*60 - 1
)

// moment is a date, a time of day or both, as some text wrote them.
type moment struct {
	days      int64 // since 1970
	micros    int64 // since midnight
	offset    int64 // seconds east of UTC
	hasOffset bool
}

// parseMoment reads YYYY-MM-DD[ time][ BC], where a T may replace the first space.
func parseMoment(s string) (m moment, ok bool) {
	s, bc := strings.CutSuffix(s, " BC")
	days, s, ok := cutDate(s, bc)
	if ok && s != "" {
		m, ok = parseClock(s[1:])
		ok = ok && (s[0] == ' ' || s[0] == 'T' || s[0] == 't')
	}
	m.days = days
	return m, ok
}

func cutDate(s string, bc bool) (days int64, rest string, ok bool) {
	// ISO 8601 puts a plus before years over 9999.
	digits, s := cutDigits(strings.TrimPrefix(s, "+"))
	year, _ := parseShortInt(digits)
	month, s, hasMonth := cutTwoDigits(s, "-")
	day, s, hasDay := cutTwoDigits(s, "-")
	if len(digits) < 4 || len(digits) > 9 || year == 0 || !hasMonth || !hasDay {
		return 0, "", false
	}
	if bc {
		year = 1 - year
	}
	if month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month) {
		return 0, "", false
	}
	return daysSince1970(year, month, day), s, true
}

// cutTwoDigits reads two digits after separator, or returns s as it is.
func cutTwoDigits(s, separator string) (n int64, rest string, ok bool) {
	rest, ok = strings.CutPrefix(s, separator)
	if !ok || len(rest) < 2 || !isDigit(rest[0]) || !isDigit(rest[1]) {
		return 0, s, false
	}
	return int64(rest[0]-'0')*10 + int64(rest[1]-'0'), rest[2:], true
}

// daysBeforeMonth is for a common year, with January at index 0.
var daysBeforeMonth = [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

func isLeap(year int64) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func daysInMonth(year, month int64) int64 {
	if month == 2 && isLeap(year) {
		return 29
	}
	return daysBeforeMonth[month] - daysBeforeMonth[month-1]
}

func daysSince1970(year, month, day int64) int64 {
	past := year - 1
	leapDays := floorDiv(past, 4) - floorDiv(past, 100) + floorDiv(past, 400)
	if month > 2 && isLeap(year) {
		leapDays++
	}
	return int64(FirstDay) + past*365 + leapDays + daysBeforeMonth[month-1] + day - 1
}

func floorDiv(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}

// parseClock reads H:MM[:SS[.fraction]][offset], up to 24:00:00.
func parseClock(s string) (m moment, ok bool) {
	digits, s := cutDigits(s)
	hour, hasHour := parseShortInt(digits)
	minute, s, hasMinute := cutTwoDigits(s, ":")
	second, s, hasSecond := cutTwoDigits(s, ":")
	if !hasHour || len(digits) > 2 || !hasMinute || minute > 59 || second > 59 {
		return m, false
	}
	m.micros = hour*microsPerHour + minute*microsPerMinute + second*microsPerSecond
	if hasSecond && len(s) > 1 && s[0] == '.' && isDigit(s[1]) {
		digits, s = cutDigits(s[1:])
		m.micros += fractionMicros(digits)
	}
	ok = true
	if s != "" {
		m.hasOffset = true
		m.offset, ok = parseOffset(strings.TrimPrefix(s, " "))
	}
	return m, ok && m.micros <= microsPerDay
}

// microsPerDigit is the worth of the last digit at each precision of a time.
var microsPerDigit = [maxTimePrecision + 1]int64{1_000_000, 100_000, 10_000, 1000, 100, 10, 1}

// fractionMicros reads the digits after a second's decimal point.
func fractionMicros(digits string) int64 {
	if len(digits) <= maxTimePrecision {
		n, _ := parseShortInt(digits)
		return n * microsPerDigit[len(digits)]
	}
	// PostgreSQL goes through a float here, which decides how halves round.
	fraction, _ := strconv.ParseFloat("."+digits, 64)
	return int64(math.RoundToEven(fraction * microsPerSecond))
}

// parseOffset reads Z, UTC, ±HH, ±HHMM or ±HH:MM[:SS] as seconds east of UTC.
func parseOffset(s string) (seconds int64, ok bool) {
	if s == "Z" || s == "z" || s == "UTC" {
		return 0, true
	}
	negative, unsigned := cutSign(s)
	hour, rest, hasHour := cutTwoDigits(unsigned, "")
	minute, rest, compact := cutTwoDigits(rest, "")
	var second int64
	if !compact {
		minute, rest, _ = cutTwoDigits(rest, ":")
		second, rest, _ = cutTwoDigits(rest, ":")
	}
	seconds = (hour*60+minute)*60 + second
	ok = len(unsigned) < len(s) && hasHour && rest == "" && minute < 60 && second < 60 && seconds <= maxOffset
	if negative {
		seconds = -seconds
	}
	return seconds, ok
}

// parseInfinity returns the Num of an infinite date or timestamp.
func parseInfinity(s string) (num int64, ok bool) {
	negative, word := cutSign(s)
	if negative {
		return NegativeInfinity, strings.EqualFold(word, "infinity")
	}
	return Infinity, strings.EqualFold(word, "infinity")
}
