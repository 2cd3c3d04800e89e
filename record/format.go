package record

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"
)

// String returns PostgreSQL's text form of v, which Convert parses back, with
// ISO dates and intervals and in UTC. Null gives "", and jsonb keeps the
// spelling that it was delivered in.
func (v Value) String() string {
	if !v.wellFormed() {
		return "(damaged)"
	}
	switch v.Kind {
	case KindNull:
		return ""
	case KindUnavailable:
		return "(unavailable)"
	case KindBool:
		if v.Num != 0 {
			return "t"
		}
		return "f"
	case KindInt:
		return strconv.FormatInt(v.Num, 10)
	case KindFloat:
		return formatFloat(v.float())
	case KindDate, KindTimestamp, KindTimestampTZ:
		return formatMoment(v)
	case KindTime:
		return string(appendClock(nil, v.Num))
	case KindTimeTZ:
		m := v.timeTZ()
		return string(appendOffset(appendClock(nil, m.micros), m.offset))
	case KindInterval:
		return string(appendInterval(nil, v))
	case KindBytes:
		return `\x` + hex.EncodeToString([]byte(v.Str))
	case KindUUID:
		digits := hex.EncodeToString([]byte(v.Str))
		return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
	case KindArray:
		return formatArray(v)
	default:
		return v.Str
	}
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return plusInfinityText
	case math.IsInf(f, -1):
		return negInfinityText
	case size != 0 && (size < 1e-4 || size >= 1e15):
		return strconv.FormatFloat(f, 'e', -1, 64)
	default:
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
}

func formatMoment(v Value) string {
	switch v.Num {
	case Infinity:
		return "infinity"
	case NegativeInfinity:
		return "-infinity"
	}
	days := v.Num
	if v.Kind != KindDate {
		days = floorDiv(v.Num, microsPerDay)
	}
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	era := ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	text := fmt.Appendf(make([]byte, 0, 40), "%04d-%02d-%02d", year, month, day)
	if v.Kind != KindDate {
		text = appendClock(append(text, ' '), v.Num-days*microsPerDay)
	}
	if v.Kind == KindTimestampTZ {
		text = appendOffset(text, 0)
	}
	return string(text) + era
}

func appendClock(dst []byte, micros int64) []byte {
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", micros/microsPerHour, micros/microsPerMinute%60, micros/microsPerSecond%60)
	return appendFraction(dst, micros%microsPerSecond)
}

func appendFraction(dst []byte, micros int64) []byte {
	if micros == 0 {
		return dst
	}
	return bytes.TrimRight(fmt.Appendf(dst, ".%06d", micros), "0")
}

func appendOffset(dst []byte, seconds int64) []byte {
	sign := '+'
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = fmt.Appendf(dst, "%c%02d", sign, seconds/3600)
	if seconds%3600 != 0 {
		dst = fmt.Appendf(dst, ":%02d", seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = fmt.Appendf(dst, ":%02d", seconds%60)
	}
	return dst
}
