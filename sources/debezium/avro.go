package debezium

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/valyala/fastjson"
)

var errAvroBody = errors.New("the message does not match its Avro schema; set the source's registry to the one that the connector uses")

// maxKeptValues bounds the memory that an avroReader keeps between messages.
const maxKeptValues = 1 << 16

// avroReader reads Avro's binary encoding. Each message overwrites the values
// of the one before, so reading seldom allocates.
type avroReader struct {
	root avroValue
	// kept counts the values that root has room for.
	kept int
	// body is a copy, so that old values hold on to no message.
	body []byte
	at   int
	// budget is how many more values the message may have.
	budget  int
	damaged bool
}

// read returns a value that is valid until the next call.
func (r *avroReader) read(t *avroType, body []byte) (value, error) {
	if r.kept > maxKeptValues {
		r.root, r.kept = avroValue{}, 0
	}
	r.body, r.at, r.damaged = append(r.body[:0], body...), 0, false
	// A record takes no bytes of its own, so a few bytes could claim billions.
	r.budget = 2*len(body) + maxFields
	if r.value(t, &r.root); r.damaged || r.at < len(r.body) {
		return value{}, errAvroBody
	}
	return value{avro: &r.root}, nil
}

func (r *avroReader) value(t *avroType, v *avroValue) {
	v.kind, v.content, v.data = fastjson.TypeNull, holdsOther, nil
	for ; t.kind == avroNullable; t = t.inner {
		if r.index(2) == t.nullBranch {
			return
		}
	}
	switch t.kind {
	case avroBoolean:
		v.kind = fastjson.TypeFalse
		if b := r.take(1); len(b) == 1 && b[0] != 0 {
			v.kind, r.damaged = fastjson.TypeTrue, r.damaged || b[0] != 1
		}
	case avroInt, avroLong:
		v.kind, v.content, v.number = fastjson.TypeNumber, holdsInteger, r.long()
		r.damaged = r.damaged || t.kind == avroInt && v.number != int64(int32(v.number))
	case avroFloat:
		if b := r.take(4); b != nil {
			v.setFloat(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), holdsFloat)
		}
	case avroDouble:
		if b := r.take(8); b != nil {
			v.setFloat(math.Float64frombits(binary.LittleEndian.Uint64(b)), holdsDouble)
		}
	case avroString:
		v.kind, v.data = fastjson.TypeString, r.take(r.long())
	case avroEnum:
		if i := r.index(len(t.symbols)); !r.damaged {
			v.kind, v.data = fastjson.TypeString, t.symbols[i]
		}
	case avroBytes:
		v.kind, v.content, v.data = fastjson.TypeString, holdsBinary, r.take(r.long())
	case avroFixed:
		v.kind, v.content, v.data = fastjson.TypeString, holdsBinary, r.take(int64(t.size))
	case avroRecord:
		r.record(t, v)
	case avroArray:
		v.kind = fastjson.TypeArray
		r.blocks(t, v)
	case avroMap:
		v.kind = fastjson.TypeObject
		r.blocks(t, v)
		r.sortEntries(v.members)
	case avroNullable: // was unwrapped above
	}
}

func (r *avroReader) record(t *avroType, v *avroValue) {
	v.kind, v.members = fastjson.TypeObject, v.members[:0]
	if !r.extend(v, len(t.fields)) {
		return
	}
	for i := range t.fields {
		field, member := &t.fields[i], &v.members[i]
		member.name = field.name
		r.value(field.typ, member)
	}
}

// blocks reads an array's items or a map's entries. It makes room for one at
// a time, since a damaged block may claim any number.
func (r *avroReader) blocks(t *avroType, v *avroValue) {
	v.members = v.members[:0]
	for count := r.long(); count != 0 && !r.damaged; count = r.long() {
		if count < 0 {
			count, r.damaged = -count, count == math.MinInt64
			r.long() // the block's size in bytes
		}
		for ; count > 0 && r.extend(v, 1); count-- {
			member := &v.members[len(v.members)-1]
			if member.name = nil; t.kind == avroMap {
				member.name = r.take(r.long())
			}
			r.value(t.inner, member)
		}
	}
}

// sortEntries gives equal maps the same text.
func (r *avroReader) sortEntries(entries []avroValue) {
	slices.SortFunc(entries, func(a, b avroValue) int { return bytes.Compare(a.name, b.name) })
	for i := 1; i < len(entries); i++ {
		r.damaged = r.damaged || bytes.Equal(entries[i-1].name, entries[i].name)
	}
}

// extend adds count members to v, and reports false once the message is damaged.
func (r *avroReader) extend(v *avroValue, count int) bool {
	if r.budget -= count; r.budget < 0 || r.damaged {
		r.damaged = true
		return false
	}
	room := cap(v.members)
	v.members = slices.Grow(v.members, count)[:len(v.members)+count]
	r.kept += cap(v.members) - room
	return true
}

// long reads Avro's integer, which is the varint of encoding/binary.
func (r *avroReader) long() int64 {
	n, length := binary.Varint(r.body[r.at:])
	if length <= 0 {
		r.damaged = true
		return 0
	}
	r.at += length
	return n
}

// index reads which of count branches or symbols is meant.
func (r *avroReader) index(count int) int {
	n := r.long()
	r.damaged = r.damaged || n < 0 || n >= int64(count)
	return int(n)
}

// take returns nil if the message has fewer bytes left.
func (r *avroReader) take(length int64) []byte {
	if length < 0 || length > int64(len(r.body)-r.at) {
		r.damaged = true
		return nil
	}
	start := r.at
	r.at += int(length)
	return r.body[start:r.at]
}
