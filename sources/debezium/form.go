package debezium

import (
	"bytes"
	"errors"
	"strings"
)

// form is how a message's value holds its row.
type form int

const (
	formFlattened form = iota
	formEnvelope
)

var errAmbiguous = errors.New(`fields "op" and "after" may be an envelope's or a flattened row's; set value.converter.schemas.enable=true`)

// formOf tells an envelope from a flattened row, whose columns may have any
// names. For the connector's other messages it returns errNoRow.
func (d *Decoder) formOf(e *event) (form, error) {
	if s := e.value.schema; s != nil && s.isEnvelope() {
		return formEnvelope, nil
	} else if s != nil && strings.HasSuffix(s.Name, ".Value") {
		return formFlattened, nil
	}
	top := e.value.object
	// The connectors send a JSON column as a string, so an object is no column.
	source, after, before := top.get("source"), top.get("after"), top.get("before")
	hasImage, hasOp := after.isObject() || before.isObject(), top.get("op").isString()
	switch {
	case isNotice(top, e.key.object):
		return 0, errNoRow
	case hasOp && source.isObject() && !source.get("connector").absent():
		return formEnvelope, nil
	case !source.isObjectOrNull() || !after.isObjectOrNull() || !before.isObjectOrNull():
		return formFlattened, nil
	case !e.key.object.absent() && hasAll(top, e.key.object):
		return formFlattened, nil
	case (hasImage || hasOp) && hasOnlyEnvelopeMembers(top):
		return formEnvelope, nil
	case !hasImage || !hasOp:
		return formFlattened, nil
	case !e.key.object.absent():
		return formEnvelope, nil
	case d.showsFlattening(top):
		return formFlattened, nil
	default:
		return 0, errAmbiguous
	}
}

// isNotice recognises heartbeats, transaction boundaries and schema changes.
func isNotice(top, key value) bool {
	has := func(name string) bool { return !top.get(name).absent() }
	switch {
	case top.length() == 1:
		return has("ts_ms") && (key.absent() || key.get("ts_ms").absent())
	case has("data_collections"):
		status := string(top.get("status").text())
		return has("event_count") && (status == "BEGIN" || status == "END")
	default:
		return top.get("source").isObject() && (has("tableChanges") || has("ddl"))
	}
}

// hasAll reports whether row has every field of key.
func hasAll(row, key value) bool {
	all := true
	key.visit(func(name []byte, _ value) {
		all = all && (isMetadata(name) || !row.get(string(name)).absent())
	})
	return all && key.length() > 0
}

func hasOnlyEnvelopeMembers(top value) bool {
	only := true
	top.visit(func(name []byte, _ value) {
		switch string(name) {
		case "before", "after", "source", "op", "ts_ms", "ts_us", "ts_ns", "transaction", "message":
		default:
			only = false
		}
	})
	return only
}

// showsFlattening looks for a member that only a row would have.
func (d *Decoder) showsFlattening(top value) bool {
	found := false
	top.visit(func(name []byte, _ value) {
		found = found || isMetadata(name) || d.options.Key != nil && d.options.Key(d.table, string(name))
	})
	return found
}

func (e *event) readEnvelope() {
	top := e.value.object
	top.get("source").visit(e.setSource)
	e.op, e.sentMillis = parseOp(top.get("op")), top.get("ts_ms")
	side := "after"
	if e.op == opDelete {
		side = "before"
	}
	e.row, e.rowSchema = rowIn(top.get(side)), e.value.schema.member(side)
	if e.op == opUpdate {
		e.before = rowIn(top.get("before"))
	}
}

func rowIn(v value) value {
	if v.isObject() && v.length() > 0 {
		return v
	}
	return value{}
}

// readHeaders takes the metadata of the flattening transform's add.headers.
func (d *Decoder) readHeaders(e *event, headers []Header) {
	d.headers.Reset()
	// A row that does not tell may leave values out as an update does.
	e.op = opUpdate
	for _, header := range headers {
		if name := []byte(header.Key); len(header.Value) > 0 && isMetadata(name) {
			e.setMetadata(name, value{json: d.headers.NewStringBytes(header.Value)})
		} else if header.Key == "__debezium.oldkey" {
			e.op = opCreate
		}
	}
}

func (e *event) readFlattened() {
	e.row, e.rowSchema, e.flattened = e.value.object, e.value.schema, true
	e.row.visit(func(name []byte, v value) {
		if isMetadata(name) {
			e.setMetadata(name, v)
		}
	})
	switch {
	case e.deleted.isTrue() || string(e.deleted.text()) == "true":
		e.op = opDelete
	case (e.op == opCreate || e.op == opUpdate) && e.inSnapshot():
		e.op = opRead
	}
}

func (o *origin) setMetadata(name []byte, v value) {
	switch string(name) {
	case "__op":
		o.op = parseOp(v)
	case "__deleted":
		o.deleted = v
	case "__ts_ms":
		o.sentMillis = v
	case "__ts_us": // the envelope's, not the source's
	default:
		o.setSource(bytes.TrimPrefix(name[len("__"):], []byte("source_")), v)
	}
}

// isMetadata reports whether one of Debezium's transforms adds a field of
// this name. Other names with two underscores are the table's own.
func isMetadata(name []byte) bool {
	rest, ok := bytes.CutPrefix(name, []byte("__"))
	if !ok {
		return false
	}
	switch string(rest) {
	case "op", "deleted", "ts_ms", "ts_us", "ts_ns", "total_order", "data_collection_order",
		"version", "connector", "name", "snapshot", "db", "sequence", "schema", "table",
		"txId", "lsn", "xmin", "origin", "origin_lsn",
		"server_id", "gtid", "file", "pos", "row", "thread", "query",
		"change_lsn", "commit_lsn", "event_serial_no",
		"scn", "commit_scn", "start_scn", "lcr_position", "txSeq", "commit_ts_ms", "start_ts_ms",
		"rs_id", "ssn", "redo_thread", "redo_sql", "row_id", "user_name":
		return true
	}
	return bytes.HasPrefix(rest, []byte("source_")) || bytes.HasPrefix(rest, []byte("transaction_")) ||
		bytes.HasPrefix(rest, []byte("dbz__"))
}
