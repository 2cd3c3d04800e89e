package soak_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// values are a row's, as the verifier compares them.
type values struct {
	ID, Rev, Amount int
	DocDigest       string
}

const valuesSQL = `id, rev, amount, coalesce(encode(sha256(convert_to(doc, 'UTF8')), 'hex'), '')`

func (c change) values() values {
	v := values{ID: c.id, Rev: c.rev, Amount: c.amount}
	if text := c.text(); text != nil {
		v.DocDigest = fmt.Sprintf("%x", sha256.Sum256([]byte(*text)))
	}
	return v
}

// version is a row that a stream's event opened.
type version struct {
	values
	from, to time.Time
}

// checkChanges checks that the history has each change of the ledger once, and in order.
func checkChanges(ctx context.Context, db querier, l *ledger) error {
	stored := make([][]version, len(l.byKey))
	// What is left of a row when a later day takes over has no red_bdate.
	rows, _ := db.Query(ctx, `SELECT `+valuesSQL+`, tdate_from, tdate_to FROM psa.`+l.table+`
		WHERE red_load IS NULL AND red_bdate IS NOT NULL AND rev > 0`)
	var v version
	_, err := pgx.ForEachRow(rows, []any{&v.ID, &v.Rev, &v.Amount, &v.DocDigest, &v.from, &v.to}, func() error {
		if v.ID < 0 || v.ID >= len(stored) {
			return fmt.Errorf("%s: key %d is invented", l.table, v.ID)
		}
		stored[v.ID] = append(stored[v.ID], v)
		return nil
	})
	if err != nil {
		return err
	}
	var wrong []error
	for id, changes := range l.byKey {
		if err := checkKey(changes, stored[id]); err != nil {
			wrong = append(wrong, fmt.Errorf("key %d: %w", id, err))
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%s has %d wrong keys:\n%w", l.table, len(wrong), errors.Join(wrong[:min(len(wrong), 10)]...))
	}
	return checkDeletes(ctx, db, l)
}

func checkKey(changes []change, stored []version) error {
	slices.SortFunc(stored, func(a, b version) int { return a.Rev - b.Rev })
	var before *version
	for _, c := range changes {
		if c.op == deleted {
			continue
		}
		switch {
		case len(stored) == 0 || stored[0].Rev > c.rev:
			return fmt.Errorf("change %d is lost", c.rev)
		case len(stored) > 1 && stored[1].Rev == stored[0].Rev:
			return fmt.Errorf("change %d is repeated", stored[0].Rev)
		case stored[0].values != c.values():
			return fmt.Errorf("change %d is altered: %+v, not %+v", c.rev, stored[0].values, c.values())
		case before != nil && !follows(*before, stored[0], c.op):
			return fmt.Errorf("change %d is out of order: known from %s, and change %d from %s to %s", c.rev, stored[0].from, before.Rev, before.from, before.to)
		}
		before, stored = &stored[0], stored[1:]
	}
	return unless(len(stored) == 0, "changes are invented: %+v", stored)
}

// follows says whether next took over from before: at once, unless a delete lay between them.
func follows(before, next version, op string) bool {
	closed := before.to.Add(time.Millisecond)
	return !closed.Before(before.from) && (next.from.Equal(closed) || op == inserted && next.from.After(closed))
}

// checkDeletes counts them in the statement log, since one that is undone within a flush leaves no trace in the rows.
func checkDeletes(ctx context.Context, db querier, l *ledger) error {
	var got, want int
	for _, changes := range l.byKey {
		for _, c := range changes {
			if c.op == deleted {
				want++
			}
		}
	}
	const gone = 1
	err := db.QueryRow(ctx, `SELECT count(*) FROM red.statements JOIN red.domains USING (domain_id) JOIN red.tables t USING (table_id)
		WHERE t.name = $1 AND kind = $2 AND delivery IS NULL`, l.table, gone).Scan(&got)
	return errors.Join(err, unless(got == want, "%s has %d deletes, not %d", l.table, got, want))
}

// checkCurrent checks that a table or view has each key's last change, and nothing else.
func checkCurrent(ctx context.Context, db querier, relation string, l *ledger) error {
	rows, _ := db.Query(ctx, `SELECT `+valuesSQL+` FROM `+relation+` ORDER BY id`)
	got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[values])
	if err != nil {
		return err
	}
	var want []values
	for _, changes := range l.byKey {
		if last := changes[len(changes)-1]; last.op != deleted {
			want = append(want, last.values())
		}
	}
	return sameRows(relation+" is not current", got, want)
}

// checkDay checks that some keys read on a day as they do in an extract. Without one, there must be none.
func checkDay(ctx context.Context, db querier, day extract, like *extract, keys span) error {
	var got, want string
	err := db.QueryRow(ctx, `SELECT coalesce(string_agg(concat(id, ',', rev, ',', amount, ',', doc, E'\n'), '' ORDER BY id), '')
		FROM psv_asof.`+day.table+`($1::date) WHERE id >= $2 AND id < $3`, day.date(), keys.first, keys.end).Scan(&got)
	if err != nil {
		return err
	}
	if like != nil {
		want = like.lines(keys)
	}
	return sameRows(fmt.Sprintf("%s on %s does not read like its extract", day.table, day.date()), strings.Split(got, "\n"), strings.Split(want, "\n"))
}

// checkExtracts checks that each extract was loaded once, and that its day reads exactly like it.
func checkExtracts(ctx context.Context, db querier, extracts []extract, keys int) error {
	for _, e := range extracts {
		var loaded, held int
		err := db.QueryRow(ctx, `SELECT count(*) FILTER (WHERE status = 'loaded'), count(*) FILTER (WHERE status IN ('held', 'running'))
			FROM red.loads WHERE file_name = $1`, e.name()).Scan(&loaded, &held)
		err = errors.Join(err, unless(loaded == 1 && held == 0, "%s is loaded %d times, and held or running %d times", e.name(), loaded, held),
			checkDay(ctx, db, e, &e, span{0, keys}))
		if err != nil {
			return err
		}
	}
	return nil
}

func checkNoRejects(ctx context.Context, db querier) error {
	rows, _ := db.Query(ctx, `SELECT concat(origin, ': ', reason) FROM red.rejected LIMIT 10`)
	rejects, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return errors.Join(err, unless(len(rejects) == 0, "rejected: %q", rejects))
}

// checkHistory is all that the verifier asks of a finished run.
func checkHistory(ctx context.Context, db querier, ledgers []*ledger, extracts []extract) error {
	errs := []error{checkNoRejects(ctx, db), checkExtracts(ctx, db, extracts, len(ledgers[0].byKey))}
	for _, l := range ledgers {
		errs = append(errs, checkChanges(ctx, db, l), checkCurrent(ctx, db, "psv_current."+l.table, l))
	}
	return errors.Join(errs...)
}

func sameRows[T comparable](problem string, got, want []T) error {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	return unless(same == len(got) && same == len(want), "%s: %d rows for %d, and it has %+v for %+v",
		problem, len(got), len(want), got[same:min(same+1, len(got))], want[same:min(same+1, len(want))])
}
