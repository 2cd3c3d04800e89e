package debezium

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/valyala/fastjson"

	"redstream/sources"
)

const maxLine = maxMessage

// File reads one JSON event a line. A line is a message's value, or
// {"key": ..., "value": ...}. It implements sources.Reader.
type File struct {
	lines   *bufio.Scanner
	decoder *Decoder
	parser  fastjson.Parser
	line    []byte
	// key and value are the halves of a line that has both.
	key, value []byte
	number     int
	err        error // what ended the file
}

// NewFile returns a reader of the events in r.
func NewFile(r io.Reader, options Options) *File {
	options.Registry = "" // a line cannot hold Avro
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine+len("\r\n"))
	return &File{lines: lines, decoder: NewDecoder(options)}
}

// Next returns the next change, or io.EOF. It skips the lines that carry no row.
func (f *File) Next() (*sources.Change, error) {
	for f.scan() {
		text := bytes.TrimSpace(f.line)
		if len(text) == 0 {
			continue
		}
		// Without a registry, nothing waits.
		change, err := f.decoder.Decode(context.Background(), f.message(text))
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", f.number, err)
		}
		if change != nil {
			change.Line = f.number
			if change.Problem == errNotEvent.Error() {
				change.Problem = "the line is not one JSON object; write one event a line, with no array around them and no commas between"
			}
			return change, nil
		}
	}
	return nil, f.err
}

// Raw returns the line of the last change.
func (f *File) Raw() string { return string(f.line) }

// scan moves to the next line, or sets f.err.
func (f *File) scan() bool {
	if f.err != nil {
		return false
	}
	f.number++
	more := f.lines.Scan()
	if f.line = f.lines.Bytes(); f.number == 1 {
		f.line = bytes.TrimPrefix(f.line, []byte("\uFEFF"))
	}
	switch err := f.lines.Err(); {
	case len(f.line) > maxLine || errors.Is(err, bufio.ErrTooLong):
		f.err = fmt.Errorf("line %d is longer than 32 MiB: write one event a line", f.number)
	case more:
	case err != nil:
		f.err = fmt.Errorf("line %d: %w", f.number, err)
	default:
		f.err = io.EOF
	}
	return f.err == nil
}

func (f *File) message(text []byte) Message {
	// Looking at the first name spares other lines a second parse.
	first := bytes.TrimLeft(text, "{ \t")
	if !bytes.HasPrefix(first, []byte(`"key"`)) && !bytes.HasPrefix(first, []byte(`"value"`)) {
		return Message{Value: text}
	}
	pair, err := f.parser.ParseBytes(text)
	if err != nil || pair.GetObject() == nil || pair.GetObject().Len() != 2 {
		return Message{Value: text}
	}
	key, row := value{json: pair.Get("key")}, value{json: pair.Get("value")}
	if key.absent() || row.absent() || !key.isObjectOrNull() || !row.isObjectOrNull() {
		return Message{Value: text} // a flattened row with such columns
	}
	f.key, f.value = key.appendJSON(f.key[:0]), row.appendJSON(f.value[:0])
	if key.isNull() {
		return Message{Value: f.value}
	}
	return Message{Key: f.key, Value: f.value}
}
