package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"redstream/internal/pg"
	"redstream/record"
)

// parameter is a column of values that a statement joins to a table.
type parameter struct {
	name string
	typ  record.Type
}

// keySet is keys, each with more values, to be joined to a table by its index.
type keySet struct {
	layout *layout
	domain string
	extra  []parameter
	// Keys are grouped by which of their parts are null, since = would miss those.
	groups map[string][][]record.Value
	size   int64
}

func newKeySet(l *layout, domain string, extra ...parameter) *keySet {
	return &keySet{layout: l, domain: domain, extra: append(extra, parameter{"bsk", typeUUID}), groups: map[string][][]record.Value{}}
}

func (s *keySet) add(key record.Key, extra ...record.Value) error {
	parts, err := key.Values()
	if err != nil || len(parts) != len(s.layout.Key) {
		return fmt.Errorf("a staged key does not fit table %s", s.layout.Name)
	}
	nulls := make([]byte, len(parts))
	for i, part := range parts {
		if parts[i], err = s.layout.Key[i].Type.Convert(part, time.UTC); err != nil {
			return fmt.Errorf("key of table %s: %w", s.layout.Name, err)
		}
		if part.IsNull() {
			nulls[i] = 1
		}
	}
	columns := s.groups[string(nulls)]
	if columns == nil {
		columns = make([][]record.Value, len(s.extra)+len(parts))
		s.groups[string(nulls)] = columns
	}
	for i, v := range extra {
		columns[i] = append(columns[i], v)
	}
	columns[len(extra)] = append(columns[len(extra)], record.NewBSK(s.domain, key).Value())
	for i, v := range parts {
		columns[len(s.extra)+i] = append(columns[len(s.extra)+i], v)
	}
	s.size++
	return nil
}

// run runs a statement for each group and empties the set. sql gets a table k
// of the keys and their extra values, and the condition that joins k to the
// table t. visit, if not nil, gets the text of each result row.
//
// Every condition compares t with k. One on t alone, with stale statistics,
// could make the planner scan t once for each key.
func (s *keySet) run(ctx context.Context, conn *pgconn.PgConn, sql func(keys, join string) string, visit func([][]byte) error) (affected int64, err error) {
	for nulls, columns := range s.groups {
		parameters, join := s.extra, "t.bsk = k.bsk"
		for i, c := range s.layout.Key {
			name := fmt.Sprintf("key%d", i)
			parameters = append(parameters[:len(parameters):len(parameters)], parameter{name, c.Type})
			if nulls[i] == 1 {
				join += fmt.Sprintf(" AND t.%s IS NULL", pg.Name(c.Name))
			} else {
				join += fmt.Sprintf(" AND t.%s = k.%s", pg.Name(c.Name), name)
			}
		}
		var values [][]byte
		var oids []uint32
		var placeholders, names []string
		for i, p := range parameters {
			p.typ.Array = true
			const lengthPrefix = 4
			values, oids = append(values, p.typ.AppendBinary(nil, record.Array(columns[i]))[lengthPrefix:]), append(oids, p.typ.OID())
			placeholders, names = append(placeholders, fmt.Sprintf("$%d", i+1)), append(names, p.name)
		}
		keys := fmt.Sprintf("unnest(%s) k (%s)", strings.Join(placeholders, ", "), strings.Join(names, ", "))
		const binaryFormat = 1
		count, err := drain(conn.ExecParams(ctx, sql(keys, join), values, oids, []int16{binaryFormat}, nil), visit)
		if err != nil {
			return 0, err
		}
		affected += count
	}
	clear(s.groups)
	s.size = 0
	return affected, nil
}

// drain gives visit each row of a result, and returns the count of rows that the statement affected.
func drain(result *pgconn.ResultReader, visit func([][]byte) error) (int64, error) {
	var visitErr error
	for visitErr == nil && result.NextRow() {
		visitErr = visit(result.Values())
	}
	tag, err := result.Close()
	if visitErr != nil {
		return 0, visitErr
	}
	return tag.RowsAffected(), err
}
