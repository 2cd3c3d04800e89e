// Package codec has the varint and string framing that the staging topic and
// the state store share. It reads from strings, so that what it returns needs
// no copy.
package codec

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

// ErrDamaged means that bytes are not what their writer would have written.
var ErrDamaged = errors.New("damaged encoding")

// AppendInt appends n as a varint.
func AppendInt[N ~int | ~int32 | ~int64](dst []byte, n N) []byte {
	return binary.AppendVarint(dst, int64(n))
}

// AppendString appends s with its length.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(AppendInt(dst, len(s)), s...)
}

// Flags packs up to eight booleans, the first into the lowest bit.
func Flags(flags ...bool) byte {
	var packed byte
	for i, flag := range flags {
		if flag {
			packed |= 1 << i
		}
	}
	return packed
}

// Reader reads what the functions above wrote. After damage it returns zeros, and Err says so.
type Reader struct {
	rest    string
	damaged bool
}

// NewReader returns a reader of data.
func NewReader(data string) Reader { return Reader{rest: data} }

// Borrow returns a reader that shares data's memory, as does what it reads. data must not change while either is in use.
func Borrow(data []byte) Reader { return NewReader(unsafe.String(unsafe.SliceData(data), len(data))) }

// More reports whether bytes are left.
func (r *Reader) More() bool { return r.rest != "" }

// Err returns ErrDamaged if a read failed.
func (r *Reader) Err() error {
	if r.damaged {
		return ErrDamaged
	}
	return nil
}

// Fixed reads n bytes. After damage it returns "".
func (r *Reader) Fixed(n int) string {
	if n < 0 || n > len(r.rest) {
		r.rest, r.damaged = "", true
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if s := r.Fixed(1); s != "" {
		return s[0]
	}
	return 0
}

// Flags unpacks one byte into booleans.
func (r *Reader) Flags(flags ...*bool) {
	packed := r.Byte()
	for i, flag := range flags {
		*flag = packed&(1<<i) != 0
	}
}

// Int reads a varint.
func (r *Reader) Int() int64 {
	if r.rest != "" && r.rest[0] < 0x80 {
		n := int64(r.rest[0])
		r.rest = r.rest[1:]
		return n>>1 ^ -(n & 1)
	}
	n, size := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		size = -1
	}
	r.Fixed(size)
	return n
}

// Text reads a string with its length.
func (r *Reader) Text() string { return r.Fixed(int(r.Int())) }

// Rest reads all that is left.
func (r *Reader) Rest() string { return r.Fixed(len(r.rest)) }
