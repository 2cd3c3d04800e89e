package query

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// A table is aligned page by page, so that it needs only one page in memory.
const (
	pageRows  = 1000
	pageBytes = 4 << 20
	// A wider cell is shown whole, but the other rows are not padded to match it.
	maxWidth = 160
)

const nullText = "NULL"

// shown is a cell as the terminal gets it.
type shown struct {
	text  string
	width int
	right bool
}

type tableWriter struct {
	lines
	header []shown
	widths []int
	page   [][]shown
	size   int
	// headed says that the header has been written with the present widths.
	headed bool
	rows   int64
}

func (w *tableWriter) Header(columns []string) {
	w.widths = make([]int, len(columns))
	for i, name := range columns {
		w.header = append(w.header, w.measure(i, visible(name)))
	}
}

func (w *tableWriter) Row(cells []Cell) error {
	row := make([]shown, len(cells))
	for i, cell := range cells {
		text := visible(string(cell.Text))
		if cell.Text == nil {
			text = nullText
		} else if text == nullText || strings.HasSuffix(text, " ") {
			text = `"` + text + `"`
		}
		row[i] = w.measure(i, text)
		row[i].right = cell.isNumber()
		w.size += len(text)
	}
	w.rows++
	if w.page = append(w.page, row); len(w.page) < pageRows && w.size < pageBytes {
		return nil
	}
	return w.writePage()
}

func (w *tableWriter) End() error {
	if err := w.writePage(); err != nil {
		return err
	}
	if w.rows == 1 {
		w.WriteString("(1 row)\n")
	} else {
		fmt.Fprintf(&w.Buffer, "(%d rows)\n", w.rows)
	}
	return w.flush()
}

// measure widens a column for a text.
func (w *tableWriter) measure(column int, text string) shown {
	cell := shown{text: text, width: displayWidth(text)}
	if wanted := min(cell.width, maxWidth); wanted > w.widths[column] {
		w.widths[column], w.headed = wanted, false
	}
	return cell
}

func (w *tableWriter) writePage() error {
	if !w.headed && len(w.header) > 0 {
		w.line(w.header, " | ")
		rule := make([]shown, len(w.widths))
		for i, n := range w.widths {
			rule[i] = shown{text: strings.Repeat("-", n), width: n}
		}
		w.line(rule, "-+-")
	}
	for _, row := range w.page {
		w.line(row, " | ")
		if err := w.endRow(); err != nil {
			return err
		}
	}
	w.page, w.size, w.headed = nil, 0, true
	return nil
}

func (w *tableWriter) line(cells []shown, between string) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if padding := strings.Repeat(" ", max(w.widths[i]-cell.width, 0)); cell.right {
			texts[i] = padding + cell.text
		} else {
			texts[i] = cell.text + padding
		}
	}
	w.WriteString(strings.TrimRight(strings.Join(texts, between), " "))
	w.WriteByte('\n')
}

// visible escapes the characters that would steer a terminal.
func visible(s string) string {
	steers := func(r rune) bool {
		return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	if !strings.ContainsFunc(s, steers) {
		return s
	}
	var escaped strings.Builder
	for _, r := range s {
		if steers(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// displayWidth returns how many columns of a terminal s takes.
func displayWidth(s string) (columns int) {
	for _, r := range s {
		if r <= unicode.MaxLatin1 {
			columns++
		} else if kind := width.LookupRune(r).Kind(); !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			if columns++; kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
				columns++
			}
		}
	}
	return columns
}
