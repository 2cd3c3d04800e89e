package debezium

import (
	"strconv"
	"time"
)

// operation is an event's op.
type operation byte

const (
	opUnknown  operation = 0
	opCreate   operation = 'c'
	opUpdate   operation = 'u'
	opDelete   operation = 'd'
	opRead     operation = 'r'
	opTruncate operation = 't'
	opMessage  operation = 'm'
)

func parseOp(v value) operation {
	if text := v.text(); len(text) == 1 {
		switch op := operation(text[0]); op {
		case opCreate, opUpdate, opDelete, opRead, opTruncate, opMessage:
			return op
		}
	}
	return opUnknown
}

// origin is what an event says about itself: an envelope's source block, or
// a flattened row's added fields and headers. What it leaves out is absent.
type origin struct {
	place
	op                           operation
	table, snapshot, deleted     value
	millis, micros, commitMillis value
	sentMillis                   value // by the connector's clock
}

// setSource takes one field of the source block.
func (o *origin) setSource(name []byte, v value) {
	if v.isNull() {
		return
	}
	switch string(name) {
	case "table":
		o.table = v
	case "snapshot":
		o.snapshot = v
	case "ts_ms":
		o.millis = v
	case "ts_us":
		o.micros = v
	case "commit_ts_ms":
		o.commitMillis = v
	default:
		o.set(name, v)
	}
}

func (o *origin) inSnapshot() bool {
	marker := o.snapshot.text()
	return o.snapshot.isTrue() || len(marker) > 0 && string(marker) != "false"
}

func (o *origin) endsSnapshot() bool {
	marker := o.snapshot.text()
	return string(marker) == "last" || string(marker) == "last_in_data_collection"
}

func (o *origin) hasCommitTime() bool {
	return !o.millis.absent() || !o.micros.absent() || !o.commitMillis.absent()
}

// time returns the best of the event's times. Some snapshots give 0 for none.
func (o *origin) time(fallback time.Time) time.Time {
	if n := count(o.commitMillis); n != 0 {
		return time.UnixMilli(n).UTC()
	}
	if n := count(o.micros); n != 0 {
		return time.UnixMicro(n).UTC()
	}
	if n := count(o.millis); n != 0 {
		return time.UnixMilli(n).UTC()
	}
	if n := count(o.sentMillis); n != 0 {
		return time.UnixMilli(n).UTC()
	}
	return fallback
}

// count reads an integer, which is a string in a header. Anything else is 0.
func count(v value) int64 {
	if !v.isString() {
		n, _ := v.integer()
		return n
	}
	n, err := strconv.ParseInt(string(v.text()), 10, 64)
	if err != nil {
		return 0
	}
	return n
}
