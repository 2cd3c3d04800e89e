package record

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Field lengths that are followed by no bytes.
const (
	nullLength    = -1
	invalidLength = -2 // PostgreSQL fails the COPY
)

// AppendBinary appends one field of PostgreSQL's binary COPY format, with its
// length. The value is one that Convert returned for t or for a narrower type.
// An unavailable value is written as null. A value that does not convert to t
// is written so that the COPY fails, rather than storing something else.
func (t Type) AppendBinary(dst []byte, v Value) []byte {
	if v.Kind == KindNull || v.Kind == KindUnavailable {
		return appendInt32(dst, nullLength)
	}
	kind := t.Kind()
	ready := v.Kind == kind && (kind != KindInt || t.holdsInt(v.Num)) || v.Kind == KindInt && kind == KindDecimal
	if !ready {
		var err error
		if v, err = t.Convert(v, nil); err != nil {
			return appendInt32(dst, invalidLength)
		}
	}
	if t.Array {
		return withLength(t.Element().appendBinaryArray(appendInt32(dst, 0), v), len(dst))
	}
	switch t.Base {
	case Boolean:
		return append(appendInt32(dst, 1), byte(v.Num))
	case Smallint:
		return appendInt16(appendInt32(dst, 2), v.Num)
	case Integer:
		return appendInt32(appendInt32(dst, 4), v.Num)
	case Bigint, Double, Time:
		return appendInt64(appendInt32(dst, 8), v.Num)
	case Real:
		return binary.BigEndian.AppendUint32(appendInt32(dst, 4), math.Float32bits(float32(v.float())))
	case Numeric:
		return withLength(appendBinaryNumeric(appendInt32(dst, 0), v), len(dst))
	case Date:
		if isInfinite(v.Num) {
			return appendInt32(appendInt32(dst, 4), v.Num>>32)
		}
		return appendInt32(appendInt32(dst, 4), v.Num-postgresEpoch)
	case Timestamp, TimestampTZ:
		if isInfinite(v.Num) {
			return appendInt64(appendInt32(dst, 8), v.Num)
		}
		return appendInt64(appendInt32(dst, 8), v.Num-postgresEpoch*microsPerDay)
	case JSONB:
		const formatVersion = 1
		return append(append(appendInt32(dst, int64(len(v.Str))+1), formatVersion), v.Str...)
	default:
		return append(appendInt32(dst, int64(len(v.Str))), v.Str...)
	}
}

// withLength fills in the length of the field that starts at start.
func withLength(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func appendInt16(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint16(dst, uint16(n)) }
func appendInt32(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }
func appendInt64(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)) }

// appendBinaryArray writes an array whose elements have type t.
func (t Type) appendBinaryArray(dst []byte, array Value) []byte {
	var count, hasNull int64
	for element := range array.Elements() {
		count++
		if element.IsNull() {
			hasNull = 1
		}
	}
	dimensions := min(count, 1)
	dst = appendInt32(appendInt32(appendInt32(dst, dimensions), hasNull), int64(t.OID()))
	if count > 0 {
		const lowerBound = 1
		dst = appendInt32(appendInt32(dst, count), lowerBound)
	}
	for element := range array.Elements() {
		dst = t.AppendBinary(dst, element)
	}
	return dst
}

// The sign word of a binary numeric.
const (
	signPositive         = 0x0000
	signNegative         = 0x4000
	signNaN              = 0xC000
	signInfinity         = 0xD000
	signNegativeInfinity = 0xF000
)

// appendBinaryNumeric writes the number of groups, the first group's power of
// 10000, the sign and the scale, and then the groups of four digits.
func appendBinaryNumeric(dst []byte, v Value) []byte {
	text := v.Str
	if v.Kind == KindInt {
		var digits [20]byte
		text = string(strconv.AppendInt(digits[:0], v.Num, 10))
	}
	var groups, weight, sign int64
	var d decimal
	finite := d.scan(text)
	switch {
	case finite && d.negative:
		sign = signNegative
	case finite:
		sign = signPositive
	case text == plusInfinityText:
		sign = signInfinity
	case text == negInfinityText:
		sign = signNegativeInfinity
	default:
		sign = signNaN
	}
	digits, padding := d.significand(), 0
	if digits.length() > 0 {
		weight = floorDiv(int64(digits.point-1), 4)
		padding = int(weight+1)*4 - digits.point
		groups = int64(padding+digits.length()+3) / 4
	}
	dst = appendInt16(appendInt16(appendInt16(appendInt16(dst, groups), weight), sign), int64(len(d.fraction)))
	for i := -padding; i < digits.length(); i += 4 {
		dst = appendInt16(dst, int64(digits.digit(i)*1000+digits.digit(i+1)*100+digits.digit(i+2)*10+digits.digit(i+3)))
	}
	return dst
}
