package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// reader is a user who queries the views all the time.
type reader struct {
	seed   uint64
	keys   int
	random *rand.Rand

	polls, duringLoads int
	answers            []answer

	// now is the last traveling now, of the server that started at serverStart. It was first seen at movedAt.
	now, serverStart, movedAt time.Time
	longestStandstill         time.Duration
}

// answer is what an as-of query gave at a traveling now.
type answer struct {
	sql    string
	at     time.Time
	digest string
}

func newReader(seed uint64, keys int) *reader {
	return &reader{seed: seed, keys: keys, random: dice(seed, "reader"), movedAt: time.Now()}
}

const (
	pollEvery = 50 * time.Millisecond
	// One poll in so many asks as-of queries, which cost more.
	askEvery = 5
)

// poll looks at one snapshot of the database.
func (r *reader) poll(ctx context.Context, db *pgxpool.Pool) error {
	r.polls++
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		thorough := r.polls%askEvery == 0
		err := errors.Join(r.checkClock(ctx, tx), r.checkWhole(ctx, tx, daily, thorough), r.checkWhole(ctx, tx, items, thorough))
		if err != nil || !thorough {
			return err
		}
		if err := r.ask(ctx, tx, []string{items, plain, daily}[r.random.IntN(3)], r.someKeys()); err != nil {
			return err
		}
		// A change may be undone again, so recent answers are checked soon.
		recent := r.answers[max(0, len(r.answers)-40):]
		return askAgain(ctx, tx, recent[r.random.IntN(len(recent))])
	})
}

// someKeys are few enough to be read quickly, and many enough to lie in every partition.
func (r *reader) someKeys() span {
	width := min(r.keys, 500)
	first := r.random.IntN(r.keys - width + 1)
	return span{first, first + width}
}

func (r *reader) checkClock(ctx context.Context, db querier) error {
	var now, serverStart time.Time
	if err := db.QueryRow(ctx, `SELECT red.traveling_now(), pg_postmaster_start_time()`).Scan(&now, &serverStart); err != nil {
		return err
	}
	if now.Before(r.now) && serverStart.Equal(r.serverStart) {
		return fmt.Errorf("the traveling now went back from %s to %s", r.now, now)
	}
	if now.After(r.now) {
		r.longestStandstill, r.movedAt = max(r.longestStandstill, time.Since(r.movedAt)), time.Now()
	}
	r.now, r.serverStart = now, serverStart
	return nil
}

// checkWhole checks that the day of a table's newest load reads like the last extract
// that is loaded up to it. Unless told to always, it does so only while that load runs.
func (r *reader) checkWhole(ctx context.Context, db querier, table string, always bool) error {
	var day int
	var loadedDay *int
	var running bool
	err := db.QueryRow(ctx, `SELECT bdate - $2::date, status = 'running',
			(SELECT max(bdate) - $2::date FROM red.loads WHERE table_name = $1 AND status = 'loaded' AND bdate <= l.bdate)
		FROM red.loads l WHERE table_name = $1 ORDER BY load_id DESC LIMIT 1`, table, firstDay).Scan(&day, &running, &loadedDay)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil || !running && !always {
		return err
	}
	if running {
		r.duringLoads++
	}
	var like *extract
	if loadedDay != nil {
		like = &extract{seed: r.seed, table: table, day: *loadedDay}
	}
	if err := checkDay(ctx, db, extract{table: table, day: day}, like, r.someKeys()); err != nil {
		return fmt.Errorf("a reader saw part of a load: %w", err)
	}
	return nil
}

// ask notes the answer to a new query at the traveling now.
func (r *reader) ask(ctx context.Context, db querier, table string, keys span) error {
	rows := "psv_known." + table + "($1)"
	if r.random.IntN(2) == 0 {
		rows = fmt.Sprintf("psv_asof.%s('%s', $1)", table, r.now.UTC().Format(time.DateOnly))
	}
	a := answer{at: r.now, sql: fmt.Sprintf(`SELECT concat(count(*), ' rows, hash ', sum(hashtextextended(t::text, 0)))
		FROM %s t WHERE id >= %d AND id < %d`, rows, keys.first, keys.end)}
	err := db.QueryRow(ctx, a.sql, pgx.QueryExecModeExec, a.at).Scan(&a.digest)
	r.answers = append(r.answers, a)
	return err
}

func askAgain(ctx context.Context, db querier, answers ...answer) error {
	for _, a := range answers {
		var digest string
		if err := db.QueryRow(ctx, a.sql, pgx.QueryExecModeExec, a.at).Scan(&digest); err != nil {
			return err
		}
		if digest != a.digest {
			return fmt.Errorf("an answer changed from %s to %s, at %s:\n%s", a.digest, digest, a.at, a.sql)
		}
	}
	return nil
}
