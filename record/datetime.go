package record

import (
	"encoding/binary"
	"errors"
	"time"
)

var (
	errNotDate      = errors.New("not a date; write it as YYYY-MM-DD")
	errNotTime      = errors.New("not a time; write it as HH:MM:SS")
	errNotTimeTZ    = errors.New("not a time with an offset; write it as HH:MM:SS+HH:MM")
	errNotTimestamp = errors.New("not a timestamp; write it as YYYY-MM-DD HH:MM:SS")
	errLosesTime    = errors.New("has a time of day, which a date would lose; write it as YYYY-MM-DD or use timestamp")
	errLosesOffset  = errors.New("has an offset from UTC, which this type would lose; remove it or use a type with a time zone")
)

// Days since 1970.
const (
	postgresEpoch = 10957      // 2000-01-01, from which PostgreSQL counts
	minDate       = -2440588   // 4714-11-24 BC
	maxDate       = 2145042905 // 5874897-12-31
	// timestampEnd is 294247-01-01. PostgreSQL goes on for thirty more years,
	// but microseconds since 1970 do not.
	timestampEnd = 106751982
)

func isInfinite(num int64) bool { return num == Infinity || num == NegativeInfinity }

func toDate(v Value) (Value, error) {
	days := v.Num
	switch v.Kind {
	case KindDate:
	case KindTimestamp:
		if !isInfinite(v.Num) {
			if days = v.Num / microsPerDay; v.Num%microsPerDay != 0 {
				return Value{}, errLosesTime
			}
		}
	case KindText:
		m, ok := parseMoment(v.Str)
		switch {
		case !ok:
			if days, ok = parseInfinity(v.Str); !ok {
				return Value{}, errNotDate
			}
		case m.micros != 0:
			return Value{}, errLosesTime
		case m.offset != 0:
			return Value{}, errLosesOffset
		default:
			days = m.days
		}
	default:
		return Value{}, errWrongKind
	}
	if (days < minDate || days > maxDate) && !isInfinite(days) {
		return Value{}, errOutOfRange
	}
	return Value{Kind: KindDate, Num: days}, nil
}

func (t Type) toTimestamp(v Value, zone *time.Location) (Value, error) {
	var m moment
	zoned := t.Base == TimestampTZ
	switch {
	case v.Kind == KindText:
		var ok bool
		if m, ok = parseMoment(v.Str); !ok {
			if num, infinite := parseInfinity(v.Str); infinite {
				return Value{Kind: t.Kind(), Num: num}, nil
			}
			return Value{}, errNotTimestamp
		}
	case v.Kind != KindDate && v.Kind != KindTimestamp && v.Kind != t.Kind():
		return Value{}, errWrongKind
	case isInfinite(v.Num):
		return Value{Kind: t.Kind(), Num: v.Num}, nil
	case v.Kind == KindDate:
		m.days = v.Num
	default:
		m = moment{days: v.Num / microsPerDay, micros: v.Num % microsPerDay, hasOffset: v.Kind == KindTimestampTZ}
	}
	switch {
	case m.days < minDate-1 || m.days > timestampEnd: // before anything can overflow
		return Value{}, errOutOfRange
	case !zoned && m.offset != 0:
		return Value{}, errLosesOffset
	}
	micros := m.days*microsPerDay + m.micros
	if zoned && !m.hasOffset {
		m.offset = wallClockOffset(floorDiv(micros, microsPerSecond), zone)
	}
	// PostgreSQL rounds halves away from its own epoch.
	const epoch = postgresEpoch * microsPerDay
	micros = t.roundMicros(micros-m.offset*microsPerSecond-epoch) + epoch
	if micros < minDate*microsPerDay || micros >= timestampEnd*microsPerDay {
		return Value{}, errOutOfRange
	}
	return Value{Kind: t.Kind(), Num: micros}, nil
}

// wallClockOffset returns the offset of zone when its clocks show wall, in
// seconds since 1970. Like PostgreSQL, it gives a skipped time the offset
// before the change and a repeated time the one after; time.Date promises neither.
func wallClockOffset(wall int64, zone *time.Location) int64 {
	if isUTC(zone) {
		return 0
	}
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if before != after && offsetAt(wall-after) == after {
		return after
	}
	return before
}

func isUTC(zone *time.Location) bool { return zone == nil || zone == time.UTC }

// roundMicros rounds to the type's fractional digits, halves away from zero.
func (t Type) roundMicros(micros int64) int64 {
	if !t.Sized || t.Size < 0 || t.Size >= maxTimePrecision {
		return micros
	}
	unit := microsPerDigit[t.Size]
	if micros < 0 {
		return (micros - unit/2) / unit * unit
	}
	return (micros + unit/2) / unit * unit
}

func (t Type) toTime(v Value) (Value, error) {
	micros := v.Num
	switch v.Kind {
	case KindTime:
		if micros < 0 || micros > microsPerDay {
			return Value{}, errOutOfRange
		}
	case KindText:
		m, ok := parseClock(v.Str)
		if !ok {
			return Value{}, errNotTime
		}
		if m.offset != 0 {
			return Value{}, errLosesOffset
		}
		micros = m.micros
	default:
		return Value{}, errWrongKind
	}
	return Value{Kind: KindTime, Num: t.roundMicros(micros)}, nil
}

func (t Type) toTimeTZ(v Value, zone *time.Location) (Value, error) {
	var m moment
	switch v.Kind {
	case KindTimeTZ:
		m = v.timeTZ()
		if m.micros < 0 || m.micros > microsPerDay || max(m.offset, -m.offset) > maxOffset {
			return Value{}, errOutOfRange
		}
	case KindText:
		// Without a date, the offset of any zone but UTC is a guess.
		var ok bool
		if m, ok = parseClock(v.Str); !ok || !m.hasOffset && !isUTC(zone) {
			return Value{}, errNotTimeTZ
		}
	default:
		return Value{}, errWrongKind
	}
	packed := binary.BigEndian.AppendUint64(make([]byte, 0, timeTZSize), uint64(t.roundMicros(m.micros)))
	packed = binary.BigEndian.AppendUint32(packed, uint32(-m.offset)) // PostgreSQL counts westwards
	return Value{Kind: KindTimeTZ, Str: string(packed)}, nil
}

func (v Value) timeTZ() moment {
	packed := []byte(v.Str)
	return moment{
		micros:    int64(binary.BigEndian.Uint64(packed)),
		offset:    -int64(int32(binary.BigEndian.Uint32(packed[8:]))),
		hasOffset: true,
	}
}
