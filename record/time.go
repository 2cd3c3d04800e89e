package record

import (
	"fmt"
	"time"
)

// Day is a business day, counted from 1970-01-01.
type Day int32

// The range of business days. OpenDay is also the end of a period without one.
const (
	FirstDay Day = -719162 // 0001-01-01
	OpenDay  Day = 2932896 // 9999-12-31
)

const secondsPerDay = 24 * 60 * 60

// DayOf returns the date that t shows in its own location.
func DayOf(t time.Time) Day {
	year, month, day := t.Date()
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// ParseDay reads a day written as YYYY-MM-DD.
func ParseDay(s string) (Day, error) {
	t, err := time.Parse(time.DateOnly, s)
	if err != nil || DayOf(t) < FirstDay {
		return 0, fmt.Errorf("%q is not a date: write it as YYYY-MM-DD", s)
	}
	return DayOf(t), nil
}

// Time returns the day's midnight in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// Value returns the day as a date.
func (d Day) Value() Value { return Value{Kind: KindDate, Num: int64(d)} }

func (d Day) String() string { return d.Time().Format(time.DateOnly) }

// Instant is a technical time, in milliseconds since 1970 UTC.
type Instant int64

// OpenInstant ends a technical period that has no end.
const OpenInstant = Instant(OpenDay) * secondsPerDay * 1000

// InstantOf returns the millisecond in which t lies.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMilli()) }

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMilli(int64(i)).UTC() }

// Value returns the instant as a timestamptz.
func (i Instant) Value() Value { return Value{Kind: KindTimestampTZ, Num: int64(i) * 1000} }

func (i Instant) String() string { return i.Time().Format("2006-01-02T15:04:05.000Z") }
