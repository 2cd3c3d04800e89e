package query

import (
	"bytes"
	"io"
)

// Format is a way to write a result.
type Format string

// The formats.
const (
	Table Format = "table"
	CSV   Format = "csv"
	JSON  Format = "json"
)

// NewWriter returns a writer of one result to w. It holds back a bounded amount, until End at most.
func NewWriter(format Format, w io.Writer) (Writer, error) {
	switch format {
	case Table:
		return &tableWriter{lines: lines{w: w}}, nil
	case CSV:
		return &csvWriter{lines: lines{w: w}}, nil
	case JSON:
		return newJSONWriter(w), nil
	default:
		return nil, unknown("format", string(format), []string{string(Table), string(CSV), string(JSON)})
	}
}

// lines buffers output by whole rows. A read that fails early has then written
// nothing, and one that fails late has not written half a row.
type lines struct {
	bytes.Buffer
	w io.Writer
}

func (l *lines) endRow() error {
	const enough = 32 << 10
	if l.Len() < enough {
		return nil
	}
	return l.flush()
}

func (l *lines) flush() error {
	_, err := l.WriteTo(l.w)
	return err
}
