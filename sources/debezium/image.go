package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/valyala/fastjson"

	"redstream/record"
	"redstream/sources"
)

var unavailable = record.Value{Kind: record.KindUnavailable}

// image is a row before or after a change, in the order of a layout's columns.
type image struct {
	cells  []*fastjson.Value // nil where the row lacks the field
	values []record.Value
}

// gather reports whether each field of row found a column of its own.
func (m *image) gather(l *layout, row *fastjson.Object) bool {
	m.cells = slices.Grow(m.cells[:0], len(l.columns))[:len(l.columns)]
	m.values = slices.Grow(m.values[:0], len(l.columns))[:len(l.columns)]
	clear(m.cells)
	next, placed := 0, true
	row.Visit(func(name []byte, cell *fastjson.Value) {
		if l.skips(name) {
			return
		}
		i := l.index(name, next)
		if i < 0 || m.cells[i] != nil {
			placed = false
			return
		}
		m.cells[i], next = cell, i+1
	})
	return placed
}

// readValues fills in the change's shape and values. It returns the first
// value that it cannot read, and still reads the others.
func (d *Decoder) readValues(change *sources.Change, e *event) error {
	l, err := d.arrange(e)
	if err != nil {
		return err
	}
	change.Shape, change.Values = l.shape, d.row.values
	if change.Deleted {
		return d.readDeleted(l, e)
	}
	if e.before != nil {
		// An update that mends an unreadable value must get through.
		_ = d.readOld(l, &d.before, e)
		change.Before = d.before.values
	}
	var problem error
	for i, cell := range d.row.cells {
		value, err := d.readCell(&l.columns[i], cell, e)
		if problem == nil {
			problem = err
		}
		// A value too large to repeat was not null or empty before either.
		if value == unavailable && err == nil && e.before != nil && !isDummy(d.before.cells[i]) {
			value = d.before.values[i]
		}
		d.row.values[i] = value
	}
	return problem
}

func (d *Decoder) readDeleted(l *layout, e *event) error {
	if e.row == nil && !l.hasKey {
		return errNoKey
	}
	for i, inKey := range d.before.cells {
		if inKey != nil && isNull(d.row.cells[i]) {
			d.row.cells[i] = inKey
		}
	}
	return d.readOld(l, &d.row, e)
}

// readOld reads the image from before a change. Only its key has to be
// readable, or all of it where the key is not known.
func (d *Decoder) readOld(l *layout, m *image, e *event) error {
	var problem error
	keyOnly := l.hasKey
	for i, cell := range m.cells {
		c := &l.columns[i]
		if m.values[i] = unavailable; cell == nil {
			continue
		}
		value, err := d.readCell(c, cell, e)
		if problem == nil && (c.key || !l.hasKey) {
			problem = err
		}
		m.values[i] = value
		keyOnly = keyOnly && (c.key || isDummy(cell) || value.Equal(c.fallback) || value == unavailable && err == nil)
	}
	madeUp := !keyOnly && len(l.messageKey) == 0 && m.keyLooksMadeUp(l)
	for i := range m.values {
		if key := l.columns[i].key; keyOnly && !key || madeUp && key {
			m.values[i] = unavailable
		}
	}
	if madeUp {
		return errMadeUpKey
	}
	return problem
}

var errMadeUpKey = errors.New(`the old row's key is zero or empty, as the connector makes up what is not the primary key; ` +
	`set REPLICA IDENTITY FULL on the source table, and write each line as {"key": ..., "value": ...}`)

// keyLooksMadeUp reports whether the fields that the configuration calls the key
// may not be the primary key, which alone is real under the default replica identity.
func (m *image) keyLooksMadeUp(l *layout) bool {
	otherSigns := false
	for i, cell := range m.cells {
		switch key := l.columns[i].key; {
		case cell == nil:
		case key && !isDummy(cell):
			return false
		case key:
			otherSigns = otherSigns || m.values[i] == record.Text("")
		default:
			otherSigns = otherSigns || isDummy(cell)
		}
	}
	return l.hasKey && otherSigns
}

// readCell gives unavailable with any error.
func (d *Decoder) readCell(c *column, cell *fastjson.Value, e *event) (record.Value, error) {
	var value record.Value
	var err error
	switch {
	case isNull(cell):
	case e.value.garbled[cell] || e.key.garbled[cell]:
		err = errGarbled
	case d.placeholder.matches(cell):
		value = unavailable
	default:
		value, err = c.read(cell)
	}
	if err != nil {
		return unavailable, fmt.Errorf("field %q: %w", c.name, err)
	}
	return value, nil
}

// isDummy reports whether a cell holds what the connector makes up for a
// column that the log left out: null, or for a NOT NULL column its type's zero.
func isDummy(cell *fastjson.Value) bool {
	if isNull(cell) {
		return true
	}
	var buffer [96]byte
	text := appendScalar(buffer[:0], cell)
	switch string(text) {
	case "false", "[]", "{}", "AA==", `{"scale":0,"value":"AA=="}`, "00000000-0000-0000-0000-000000000000",
		"1970-01-01Z", "00:00:00Z", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", "P0Y0M0DT0H0M0S":
		return true
	}
	if isObject(cell) {
		const origin, noGeometry = `"wkb":"AQEAAAAAAAAAAAAAAAAAAAAAAAAA"`, `"wkb":"AQcAAAAAAAAA"`
		return bytes.Contains(text, []byte(origin)) || bytes.Contains(text, []byte(noGeometry))
	}
	// Java writes a zero of a large scale as 0E-8.
	digits, _, _ := bytes.Cut(text, []byte("E-"))
	return len(bytes.Trim(digits, "0.")) == 0
}
