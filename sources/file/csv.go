// Package file reads delivered files, finds the business day in their names
// and moves them through the drop folders.
package file

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"redstream/record"
	"redstream/sources"
)

// FormatError says why the rest of a file cannot be read, and what mends it.
type FormatError struct {
	// Line counts from 1.
	Line    int
	Message string
}

func (e *FormatError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// CSV reads comma-separated UTF-8 with a header. An unquoted empty field is
// null, and every other field is text, exactly as written. Blank lines are
// skipped. Values are not checked for NUL or for valid UTF-8.
type CSV struct {
	rows   *rowScanner
	shape  *sources.Shape
	values []record.Value
	change sources.Change
	raw    string
	err    error
}

var _ sources.Reader = (*CSV)(nil)

// NewCSV reads the header. A fault in the content, here or in Next, is a
// *FormatError; other errors come from r.
func NewCSV(r io.Reader) (*CSV, error) {
	rows := newRowScanner(r, ',')
	err := rows.scan()
	// A file of another kind also fails to scan, but with a misleading message.
	if _, malformed := errors.AsType[*FormatError](err); err == nil || malformed {
		if cause := foreignFormat(rows.row, rows.delimiter); cause != "" {
			return nil, rows.fault(cause)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, &FormatError{Line: 1, Message: "the file is empty: deliver it again, with at least its header"}
	case err != nil:
		return nil, err
	case rows.strayField > 0:
		return nil, rows.fault("in the header, " + strayTextProblem(rows.strayField))
	}

	c := &CSV{rows: rows, raw: string(rows.row), shape: &sources.Shape{}, values: make([]record.Value, len(rows.fields))}
	for _, field := range rows.fields {
		c.shape.Fields = append(c.shape.Fields, sources.Field{Name: c.value(field).Str, Type: record.Type{Base: record.PlainText}})
	}
	return c, nil
}

// Shape returns the header, with every field of type text. Names are as
// written, so they may be empty or repeated.
func (c *CSV) Shape() *sources.Shape { return c.shape }

// Next returns the next row, or io.EOF. A malformed row has Problem set, and
// at most its first value.
func (c *CSV) Next() (*sources.Change, error) {
	if c.err == nil {
		c.err = c.rows.scan()
	}
	if c.err != nil {
		return nil, c.err
	}
	c.raw = string(c.rows.row) // the row's one allocation: its values are parts of it
	c.change = sources.Change{Shape: c.shape, Values: c.values, Line: c.rows.firstLine}
	if c.rows.strayField > 0 || len(c.rows.fields) != len(c.values) {
		c.reject()
		return &c.change, nil
	}
	for i, field := range c.rows.fields {
		c.values[i] = c.value(field)
	}
	return &c.change, nil
}

// Raw returns the last row as it stood in the file, without its line end.
func (c *CSV) Raw() string { return c.raw }

func (c *CSV) value(field span) record.Value {
	text := c.raw[field.start:field.end]
	switch {
	case field.escaped:
		return record.Text(strings.ReplaceAll(text, `""`, `"`))
	case text == "" && !field.quoted:
		return record.Value{}
	}
	return record.Text(text)
}

// reject keeps the first value, which no misplaced delimiter can have shifted.
func (c *CSV) reject() {
	for i := range c.values {
		c.values[i] = record.Value{Kind: record.KindUnavailable}
	}
	stray := c.rows.strayField
	switch {
	case stray == 0:
		c.change.Problem = fmt.Sprintf("the header has %d fields and this row %d: give each column one field, and put a value that holds a comma or a line break in quotes",
			len(c.values), len(c.rows.fields))
		c.values[0] = c.value(c.rows.fields[0])
	case c.rows.lastLine > c.rows.firstLine:
		// A quote left open may have swallowed other rows. With a readable key
		// here, a full load would take theirs for deleted.
		c.change.Problem = fmt.Sprintf("the row runs on to line %d, and %s", c.rows.lastLine, strayTextProblem(stray))
	default:
		c.change.Problem = strayTextProblem(stray)
		if stray > 1 {
			c.values[0] = c.value(c.rows.fields[0])
		}
	}
}

func strayTextProblem(field int) string {
	return fmt.Sprintf(`field %d has text after its closing quote: put the whole value in quotes, and write a quote inside it as ""`, field)
}
