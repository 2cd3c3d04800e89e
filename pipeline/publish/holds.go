package publish

import (
	"context"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"redstream/historise"
	"redstream/internal/catalog"
	"redstream/internal/loads"
	"redstream/record"
)

// The functions here return why a load must be held, or "".

func (d *draft) tooManyRejected() string {
	if len(d.rejected) <= d.maxRejected {
		return ""
	}
	count := strconv.Itoa(len(d.rejected))
	if d.hopeless() {
		count = "at least " + count
	}
	return fmt.Sprintf("%s of its rows cannot be read, and max_rejected is %d. Mend them and load the file again, or raise `max_rejected:`.%s",
		count, d.maxRejected, d.firstRejects())
}

func (d *draft) firstRejects() string {
	const shown = 5
	var list strings.Builder
	for _, r := range d.rejected[:min(len(d.rejected), shown)] {
		fmt.Fprintf(&list, "\n  %s: %s", r.Origin, r.Reason)
	}
	if len(d.rejected) > shown {
		list.WriteString("\n  red.rejected has the others")
	}
	return list.String()
}

// changedColumns compares the load's columns with those of the source's neighbouring days. Either may be nil.
func (d *draft) changedColumns(before, after *loads.Load) string {
	for _, neighbour := range []*loads.Load{before, after} {
		if neighbour == nil || d.events != nil {
			continue
		}
		binding := d.bindings[0]
		gone := slices.DeleteFunc(slices.Clone(neighbour.Columns), func(name string) bool {
			return slices.Contains(d.Columns, name) || slices.Contains(binding.Ignored, name)
		})
		added := slices.DeleteFunc(slices.Clone(binding.Stored), func(f catalog.Field) bool { return slices.Contains(neighbour.Columns, f.Column.Name) })
		lacks := fmt.Sprintf("it lacks the column %s, which the load of %s has", strings.Join(gone, ", "), neighbour.Day)
		const force = "load it with --force, and what it lacks is null"
		switch {
		case len(gone) > 0 && len(added) > 0:
			var labels, renames []string
			for i, f := range added {
				if labels = append(labels, f.Label); i < len(gone) {
					renames = append(renames, yamlName(f.Label)+": "+yamlName(gone[i]))
				}
			}
			return fmt.Sprintf("%s, and has %s, which that lacks. If that is a new name, add this line to the source:\n  rename: {%s}\nOtherwise %s",
				lacks, strings.Join(labels, ", "), strings.Join(renames, ", "), force)
		case len(gone) > 0 && neighbour == before:
			return fmt.Sprintf("%s. Mend the file, or %s", lacks, force)
		}
	}
	return ""
}

var plainName = regexp.MustCompile(`^\pL([\pL\d_ -]*[\pL\d_])?$`)

func yamlName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// A full load is held if it would delete over half of more than massDeleteKeys keys.
const massDeleteKeys = 100

// sampleSize is how many of a full load's BSKs are kept. If over half of the
// keys are missing, the odds that under 30% of these are is below 1 in 10^9.
const sampleSize = 256

func shortBSK(bsk record.BSK) uint64 { return binary.BigEndian.Uint64(bsk[:]) }

// sampler keeps a load's smallest BSKs, and looks for those of an earlier load.
type sampler struct {
	smallest []uint64
	earlier  []uint64
	found    int
}

func newSampler(earlier []byte) *sampler {
	s := &sampler{}
	for bytes := range slices.Chunk(earlier, 8) {
		s.earlier = append(s.earlier, binary.BigEndian.Uint64(bytes))
	}
	return s
}

func (s *sampler) add(bsk record.BSK) {
	short := shortBSK(bsk)
	if n := len(s.earlier); n > 0 && short <= s.earlier[n-1] && slices.Contains(s.earlier, short) {
		s.found++
	}
	if len(s.smallest) < sampleSize || short < s.smallest[sampleSize-1] {
		at, _ := slices.BinarySearch(s.smallest, short)
		s.smallest = slices.Insert(s.smallest, at, short)[:min(len(s.smallest)+1, sampleSize)]
	}
}

func (s *sampler) keepsMost() bool { return len(s.earlier) > 0 && s.found*10 >= len(s.earlier)*7 }

func (s *sampler) encode() []byte {
	encoded := []byte{}
	for _, short := range s.smallest {
		encoded = binary.BigEndian.AppendUint64(encoded, short)
	}
	return encoded
}

// sampled reports whether the load alone decides which keys there are from its day on.
func (d *draft) sampled() bool {
	return d.Full && d.rule.Table == historise.Periods && d.bindings[0].BDate < 0 && d.bindings[0].ValidFrom < 0 && d.bindings[0].ValidTo < 0
}

// keeps reports whether a statement keeps its key from being deleted.
func keeps(s historise.Statement) bool {
	return s.Kind == historise.Values || s.Kind == historise.Unreadable
}

// massDelete counts exactly the stored keys that the load lacks. Of a type 2 file with several days it checks the last.
func (e *Env) massDelete(ctx context.Context, d *draft) (string, error) {
	table := d.bindings[0].Table
	if len(d.ExtractDays) == 0 || d.Partial || table.Revision == 0 {
		return "", nil
	}
	lastDay := d.ExtractDays[len(d.ExtractDays)-1]
	where, days := `bdate_from <= $2 AND bdate_to >= $2`, any(lastDay.Time())
	if d.rule.Table != historise.Periods {
		var all []time.Time
		for _, day := range d.ExtractDays {
			all = append(all, day.Time())
		}
		where, days = `bdate = ANY ($2)`, all
	}
	if d.rule.OnDelete == historise.Flag {
		where += " AND active"
	}
	id := func(bsk record.BSK, day record.Day) uint64 {
		if d.rule.Table == historise.PerDay {
			return shortBSK(bsk) + uint64(day)
		}
		return shortBSK(bsk)
	}
	from, _ := table.DayColumns()
	rows, _ := e.Pool.Query(ctx, fmt.Sprintf(`SELECT bsk, %s FROM %s WHERE bdomain = $1 AND tdate_to = %s AND %s`,
		from, table.SQLName(), catalog.OpenInstant, where), d.Domain, days)
	var stored []uint64
	var bsk [16]byte
	var day time.Time
	_, err := pgx.ForEachRow(rows, []any{&bsk, &day}, func() error {
		stored = append(stored, id(bsk, record.DayOf(day)))
		return nil
	})
	if err != nil || len(stored) <= massDeleteKeys {
		return "", err
	}
	slices.Sort(stored)
	deleted := len(stored)
	err = d.groups(false, func(g *group) error {
		at := slices.IndexFunc(g.statements, func(s historise.Statement) bool {
			return keeps(s) && (s.Day == lastDay || d.RowDated || d.rule.Table != historise.Periods)
		})
		if at >= 0 {
			if _, found := slices.BinarySearch(stored, id(g.bsk, g.statements[at].Day)); found {
				deleted--
			}
		}
		return nil
	})
	if err != nil || deleted*2 <= len(stored) {
		return "", err
	}
	return fmt.Sprintf("it would delete %d of the table's %d keys. If the file is complete, load it with --force; if it has only changes, set `mode: delta`",
		deleted, len(stored)), nil
}
