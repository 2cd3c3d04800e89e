package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"redstream/historise"
	"redstream/internal/codec"
	"redstream/internal/loads"
	"redstream/record"
)

// ErrRowsDiffer means that rows which the state cache knows are not in PostgreSQL.
var ErrRowsDiffer = errors.New("the stored rows differ from the cached ones")

// Target collects what a flush writes for one domain.
type Target struct {
	*Domain
	// Progress is as it was before the flush. The worker moves it on before Finish.
	Progress Progress
	// KnownAt is the technical time of the events that it takes.
	KnownAt record.Instant

	flush          *Flush
	load           int64
	closing        *keySet
	values         []record.Value
	bsk            record.BSK
	opening, log   *copyData
	opened, closed int64
	replays        int64
	// mayCloseOwn says that the load may close rows from an earlier flush of its own, which do not count as closed.
	mayCloseOwn bool
}

var copyBuffers = sync.Pool{New: func() any { return &copyData{} }}

func newTarget(f *Flush, d *Domain, load int64, progress Progress) *Target {
	if progress.Origins == nil {
		progress.Origins = map[int64]int64{}
	}
	closing := newKeySet(d.layout, parameter{"bdate", typeDate}, parameter{"tdate_from", typeInstant}, parameter{"tdate_to", typeInstant})
	return &Target{
		Domain: d, Progress: progress, KnownAt: max(f.now, d.lastLoaded+1),
		flush: f, load: load, closing: closing, opening: copyBuffers.Get().(*copyData), log: &copyData{},
	}
}

// Histories returns all that is stored about units to which this flush has added nothing.
func (t *Target) Histories(ctx context.Context, units []historise.Unit) ([]historise.History, error) {
	return t.Domain.Histories(ctx, t.flush.tx, units)
}

// sendAfter bounds what a target holds before it sends it, within the same transaction.
const (
	sendAfterBytes = 1 << 20
	sendAfterRows  = 10_000
)

// Add takes the change of one unit. Each unit may be added once.
func (t *Target) Add(ctx context.Context, unit historise.Unit, key record.BSK, change *historise.Change) error {
	t.bsk = key
	bsk := record.Value{Kind: record.KindUUID, Str: codec.View(t.bsk[:])}
	for i := range change.Closed {
		v := &change.Closed[i]
		t.values = append(t.values[:0], v.From.Value(), v.KnownFrom.Value(), v.KnownTo.Value(), bsk)
		for _, c := range t.Table.Key {
			t.values = append(t.values, v.Row.Get(c.ID))
		}
		t.closing.add(t.values)
		t.mayCloseOwn = t.mayCloseOwn || t.load != 0 && v.KnownTo < v.KnownFrom
	}
	for i := range change.Opened {
		t.opening.startRow(2 + len(t.layout.own) + len(t.Table.Columns))
		t.opening.add(typeUUID, bsk)
		t.opening.add(typeText, record.Text(t.Name))
		if err := t.layout.appendVersion(t.opening, &change.Opened[i]); err != nil {
			return err
		}
	}
	for i := range change.Logged {
		appendLogged(t.log, t.ID, t.load, unit, &change.Logged[i])
	}
	t.opened, t.closed, t.replays = t.opened+int64(len(change.Opened)), t.closed+int64(len(change.Closed)), t.replays+int64(change.Replays)
	if len(t.opening.data)+len(t.log.data) > sendAfterBytes || t.closing.size > sendAfterRows {
		return t.send(ctx)
	}
	return nil
}

// Reject stores events that could not be applied.
func (t *Target) Reject(ctx context.Context, source string, rejected []loads.Rejected) error {
	return loads.Reject(ctx, t.flush.tx, source, t.Table.Name, t.load, rejected)
}

// send closes before it opens: a new row can have the periods that name a closed one.
func (t *Target) send(ctx context.Context) error {
	conn, expected := t.flush.tx.Conn().PgConn(), t.closing.size
	closed, err := t.closing.run(ctx, conn, func(keys, join string) string {
		from, _ := t.Table.DayColumns()
		sql := fmt.Sprintf(`UPDATE %s t SET tdate_to = k.tdate_to, red_closed_by = nullif(%d::bigint, 0) FROM %s
			WHERE %s AND t.tdate_from = k.tdate_from AND t.%s = k.bdate AND t.tdate_to > k.tdate_to`, t.Table.SQLName(), t.load, keys, join, from)
		if t.mayCloseOwn {
			sql += " RETURNING t.red_load = t.red_closed_by"
		}
		return sql
	}, func(own [][]byte) error {
		if string(own[0]) == "t" {
			t.closed--
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("closing rows of table %s: %w", t.Table.Name, err)
	}
	if closed != expected {
		return fmt.Errorf("table %s has %d of the %d rows to be closed: %w", t.Table.Name, closed, expected, ErrRowsDiffer)
	}
	if err := t.opening.send(ctx, conn, t.Table.SQLName(), "bsk, bdomain, "+t.layout.columnList("")); err != nil {
		return fmt.Errorf("writing rows of table %s: %w", t.Table.Name, err)
	}
	return t.log.send(ctx, conn, "red.statements", logColumns)
}

// Finish writes the rest and the progress. It returns the token that the
// worker's cache takes once the flush has committed.
func (t *Target) Finish(ctx context.Context) (token int64, err error) {
	if err := t.send(ctx); err != nil {
		return 0, err
	}
	copyBuffers.Put(t.opening)
	var opened, closed, loadReplays, streamReplays int64
	var knownAt *time.Time
	if t.load != 0 {
		opened, closed, loadReplays = t.opened, t.closed, t.replays
	} else {
		streamReplays, knownAt = t.replays, new(t.KnownAt.Time())
	}
	token = 1 + rand.Int64N(1<<62)
	_, err = t.flush.tx.Exec(ctx, `INSERT INTO red.progress AS p
			(domain_id, partition, token, load_id, load_through, origins, load_opened, load_closed, load_replays, stream_replays, known_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (domain_id, partition) DO UPDATE SET token = $3, load_id = $4, load_through = $5, origins = $6,
			load_opened = $7 + CASE WHEN p.load_id = $4 THEN p.load_opened ELSE 0 END,
			load_closed = $8 + CASE WHEN p.load_id = $4 THEN p.load_closed ELSE 0 END,
			load_replays = $9 + CASE WHEN p.load_id = $4 THEN p.load_replays ELSE 0 END,
			stream_replays = $10 + p.stream_replays, known_at = greatest($11, p.known_at)`,
		t.ID, t.flush.partition, token, t.Progress.Load, append([]byte{}, t.Progress.Through...), t.Progress.Origins, opened, closed, loadReplays, streamReplays, knownAt)
	return token, err
}
