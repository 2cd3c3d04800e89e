package query

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// csvWriter does its own quoting, since encoding/csv writes null and the empty string alike.
type csvWriter struct{ lines }

func (w *csvWriter) Header(columns []string) {
	cells := make([]Cell, len(columns))
	for i, name := range columns {
		cells[i] = textCell(name)
	}
	w.line(cells)
}

func (w *csvWriter) Row(cells []Cell) error {
	w.line(cells)
	return w.endRow()
}

func (w *csvWriter) End() error { return w.flush() }

func (w *csvWriter) line(cells []Cell) {
	for i, cell := range cells {
		if i > 0 {
			w.WriteByte(',')
		}
		text := cell.Text
		if looksLikeFormula(cell) {
			text = append([]byte{'\''}, text...)
		}
		// Some spreadsheets split at semicolons and tabs, and COPY ends at a bare \.
		if text != nil && (len(text) == 0 || bytes.ContainsAny(text, ",\"\r\n;\t") || string(text) == `\.`) {
			w.WriteByte('"')
			w.Write(bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)))
			w.WriteByte('"')
		} else {
			w.Write(text)
		}
	}
	w.WriteByte('\n')
}

var plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// looksLikeFormula reports whether a cell is text that a spreadsheet would evaluate.
func looksLikeFormula(cell Cell) bool {
	return len(cell.Text) > 0 && strings.IndexByte("=+-@\t\r", cell.Text[0]) >= 0 && isText(cell.Type) && !plainNumber.Match(cell.Text)
}

func isText(oid uint32) bool {
	// Types that a database adds, such as enums and citext, can hold any text.
	const firstAddedOID = 16384
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.QCharOID, pgtype.XMLOID:
		return true
	default:
		return oid >= firstAddedOID
	}
}
