package debezium

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"redstream/record"
)

// reader reads a value that is not null. Its errors go after the field's name
// and never quote the value.
type reader func(*fastjson.Value) (record.Value, error)

var (
	errMismatch  = errors.New("does not match its schema; check the connector's transforms and converters")
	errNotBase64 = errors.New("is not base64; set binary.handling.mode=bytes")
	errGarbled   = errors.New("holds invalid UTF-8, half a surrogate pair or an unknown escape; correct the value in the source")
)

func refuse(err error) reader {
	return func(*fastjson.Value) (record.Value, error) { return record.Value{}, err }
}

func readBool(v *fastjson.Value) (record.Value, error) {
	b, err := v.Bool()
	if err != nil {
		return record.Value{}, errMismatch
	}
	return record.Bool(b), nil
}

func readInt(v *fastjson.Value) (record.Value, error) {
	n, err := v.Int64()
	if err != nil {
		return record.Value{}, errMismatch
	}
	return record.Int(n), nil
}

func readText(v *fastjson.Value) (record.Value, error) {
	if !isString(v) {
		return record.Value{}, errMismatch
	}
	return record.Text(string(v.GetStringBytes())), nil
}

func readDocument(v *fastjson.Value) (record.Value, error) {
	return record.Value{Kind: record.KindJSONB, Str: string(v.MarshalTo(nil))}, nil
}

// parseAs reads the text of a number or a string, as PostgreSQL would.
func parseAs(base record.Base, v *fastjson.Value) (record.Value, error) {
	var buffer [32]byte
	return record.Type{Base: base}.Convert(record.Text(string(appendScalar(buffer[:0], v))), nil)
}

// floatAs also reads NaN and the infinities, which come as strings.
func floatAs(base record.Base) reader {
	return func(v *fastjson.Value) (record.Value, error) { return parseAs(base, v) }
}

// readNumber reads a JSON number exactly: as an integer if it is written as
// one and fits, else as a decimal.
func readNumber(v *fastjson.Value) (record.Value, error) {
	var buffer [32]byte
	if bytes.IndexByte(v.MarshalTo(buffer[:0]), '.') < 0 {
		if n, err := v.Int64(); err == nil {
			return record.Int(n), nil
		}
	}
	return parseAs(record.Numeric, v)
}

func decodeBase64(dst []byte, v *fastjson.Value) ([]byte, error) {
	if !isString(v) {
		return nil, errMismatch
	}
	decoded, err := base64.StdEncoding.AppendDecode(dst, v.GetStringBytes())
	if err != nil {
		return nil, errNotBase64
	}
	return decoded, nil
}

func readBytes(v *fastjson.Value) (record.Value, error) {
	decoded, err := decodeBase64(nil, v)
	return record.Bytes(decoded), err
}

// decimalWith reads a Decimal, which is a number with decimal.format=NUMERIC.
func decimalWith(scale int) reader {
	return func(v *fastjson.Value) (record.Value, error) {
		if v.Type() == fastjson.TypeNumber {
			return parseAs(record.Numeric, v)
		}
		return readUnscaled(v, scale)
	}
}

func readVariableDecimal(v *fastjson.Value) (record.Value, error) {
	scale := v.Get("scale")
	if scale == nil {
		return record.Value{}, errMismatch
	}
	n, err := scale.Int()
	if err != nil {
		return record.Value{}, errMismatch
	}
	return readUnscaled(v.Get("value"), n)
}

// readUnscaled reads base64 of a big-endian two's complement.
func readUnscaled(v *fastjson.Value, scale int) (record.Value, error) {
	var buffer [24]byte
	decoded, err := decodeBase64(buffer[:0], v)
	if err != nil || len(decoded) == 0 {
		return record.Value{}, errMismatch
	}
	unscaled := new(big.Int).SetBytes(decoded)
	if negative := decoded[0] >= 0x80; negative {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(decoded))))
	}
	return record.Decimal(unscaled, scale), nil
}

// maxBits is PostgreSQL's longest bit(n). A bit varying without a limit claims more.
const maxBits = 83886080

// bitsOf reads little-endian bytes as zeros and ones, padded to length.
func bitsOf(length int) reader {
	return func(v *fastjson.Value) (record.Value, error) {
		decoded, err := decodeBase64(nil, v)
		slices.Reverse(decoded)
		digits := new(big.Int).SetBytes(decoded).Text(2)
		if length > len(digits) && length <= maxBits {
			digits = strings.Repeat("0", length-len(digits)) + digits
		}
		return record.Text(digits), err
	}
}

func arrayOf(read reader) reader {
	return func(v *fastjson.Value) (record.Value, error) {
		items, err := v.Array()
		if err != nil {
			return record.Value{}, errMismatch
		}
		elements := make([]record.Value, len(items))
		for i, item := range items {
			if isNull(item) {
				continue
			}
			if elements[i], err = read(item); err != nil {
				return record.Value{}, err
			}
		}
		return record.Array(elements), nil
	}
}
