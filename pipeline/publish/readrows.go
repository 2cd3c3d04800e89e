package publish

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"redstream/historise"
	"redstream/internal/catalog"
	"redstream/record"
	"redstream/sources"
	"redstream/sources/file"
)

// rowReader fills a draft from a file of rows.
type rowReader struct {
	*draft
	builder *builder
	// days has the days of the rows, where each is an extract of its own.
	days map[record.Day]bool
	// typed has the fields that are not read as text.
	typed []int
	unit  []byte
}

// readRows reads a CSV file. dated says that the delivery has a day of its own.
func (e *Env) readRows(ctx context.Context, request *Request, d *draft, input io.Reader, dated bool) error {
	csv, err := file.NewCSV(input)
	if err != nil {
		return err
	}
	binding, err := e.Catalog.Bind(ctx, request.Source, d.Table, csv.Shape())
	if err != nil {
		return err
	}
	d.bind(binding)
	for _, f := range binding.Stored {
		d.Columns = append(d.Columns, f.Column.Name)
	}
	r := &rowReader{draft: d, builder: newBuilder(binding, nil, e.Zone), typed: typedFields(binding)}
	switch {
	case !d.Full:
	case binding.BDate >= 0 && !dated:
		r.days = make(map[record.Day]bool)
	default:
		d.ExtractDays, d.RowDated = []record.Day{d.Day}, binding.BDate >= 0 && d.rule.Table == historise.Periods
	}
	if d.Full && r.builder.periodRows {
		d.places = map[string]place{}
	}
	for !d.hopeless() {
		change, err := csv.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = r.read(change, csv)
		}
		if err != nil {
			return err
		}
	}
	if r.days != nil {
		d.ExtractDays = slices.Sorted(maps.Keys(r.days))
	}
	return nil
}

func typedFields(b *catalog.Binding) []int {
	typed := slices.DeleteFunc([]int{b.BDate, b.ValidFrom, b.ValidTo}, func(index int) bool { return index < 0 })
	for _, f := range b.Stored {
		if t := f.Column.Type; t.Array || t.Base != record.PlainText && t.Base != record.Varchar && t.Base != record.Char {
			typed = append(typed, f.Index)
		}
	}
	return typed
}

func (r *rowReader) read(change *sources.Change, from sources.Reader) error {
	r.Rows++
	// Only text has a blank value. Elsewhere it is how programs that quote or pad every field write null.
	for _, index := range r.typed {
		if v := &change.Values[index]; v.Kind == record.KindText && strings.TrimLeft(v.Str, " ") == "" {
			*v = record.Value{}
		}
	}
	b := r.builder
	s := historise.Statement{Order: historise.Order{Delivery: r.Day}, Origin: int64(change.Line)}
	key, keyErr := b.key(change.Values)
	var dayErr error
	if s.Day, dayErr = b.ownDay(change.Values, r.Day); dayErr == nil && r.days != nil {
		r.days[s.Day] = true
	}
	problem := cmp.Or(keyErr, dayErr)
	if change.Problem != "" {
		problem = errors.New(change.Problem)
	}
	var row []byte
	if problem == nil {
		row, problem = b.state(&s, change.Values)
	}
	if problem != nil {
		r.reject(s.Origin, record.Key(key).String(), problem, from.Raw())
		if r.RowDated {
			s.Day, dayErr = r.Day, nil
		}
		// A rejected row is not a deleted key. Without its key and day, no key may count as deleted.
		if placed := keyErr == nil && dayErr == nil; !placed {
			r.Partial = r.Full
			return nil
		}
		if r.days == nil && !r.inExtract(s.Day) {
			return nil
		}
		s = historise.Statement{Kind: historise.Unreadable, Order: s.Order}
	} else if r.places != nil {
		r.notePlace(b, change.Values, record.Key(key), &s)
	}
	r.unit = r.rule.AppendUnit(r.unit[:0], key, s.Day)
	return r.add(r.unit, record.NewBSK(r.Domain, record.Key(key)), &s, row)
}
