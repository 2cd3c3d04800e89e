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

// View returns a string that shares data's memory. data must not change while it is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Borrow returns a reader of View(data).
func Borrow(data []byte) Reader { return NewReader(View(data)) }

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
	var n uint64
	for i, rest := 0, r.rest; i < len(rest) && i < binary.MaxVarintLen64; i++ {
		if n |= uint64(rest[i]&0x7f) << (7 * i & 63); rest[i] < 0x80 {
			r.rest = rest[i+1:]
			return int64(n>>1) ^ -int64(n&1) // undoes the zigzag
		}
	}
	r.rest, r.damaged = "", true
	return 0
}

// Text reads a string with its length.
func (r *Reader) Text() string { return r.Fixed(int(r.Int())) }

// Rest reads all that is left.
func (r *Reader) Rest() string { return r.Fixed(len(r.rest)) }
