package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redstream/historise"
	"redstream/pipeline/wire"
	"redstream/sinks/postgres"
	"redstream/state"
)

// run is consecutive chunks of one domain: all of one load, or all of its streams.
type run []wire.Chunk

// nextRuns takes chunks from the front for as long as each domain has only one run.
func nextRuns(chunks []wire.Chunk) (runs []run, taken int) {
	byDomain := map[int32]int{}
	for _, chunk := range chunks {
		at, seen := byDomain[chunk.Domain]
		if !seen {
			at, byDomain[chunk.Domain], runs = len(runs), len(runs), append(runs, nil)
		} else if runs[at][0].Load != chunk.Load {
			break
		}
		runs[at], taken = append(runs[at], chunk), taken+1
	}
	// Flushes that lock tables in one order cannot deadlock with a change of columns.
	slices.SortFunc(runs, func(a, b run) int { return int(a[0].Domain - b[0].Domain) })
	return runs, taken
}

// staleError means that the state store does not reflect a domain's last flush.
type staleError struct{ domain int32 }

func (e staleError) Error() string { return fmt.Sprintf("the heads of domain %d are stale", e.domain) }

// flush commits runs to PostgreSQL, and only then to the state store.
func (w *worker) flush(ctx context.Context, claim postgres.Claim, runs []run, next int64) error {
	var commits []func() error
	err := w.sink.Flush(ctx, claim, next, func(f *postgres.Flush) error {
		targets, err := w.targets(ctx, f, claim.Partition, runs)
		if err != nil {
			return err
		}
		for i, target := range targets {
			if target == nil {
				continue
			}
			shard := w.State.Shard(target.ID, claim.Partition)
			heads := shard.NewBatch()
			if err := apply(ctx, target, shard, heads, runs[i]); err != nil {
				return err
			}
			token, err := target.Finish(ctx)
			if err != nil {
				return err
			}
			commits = append(commits, func() error { return heads.Commit(token) })
		}
		return nil
	})
	if errors.Is(err, postgres.ErrRowsDiffer) {
		return fmt.Errorf("%w: %w", state.ErrDamaged, err)
	}
	for _, commit := range commits {
		if err == nil {
			err = commit()
		}
	}
	return err
}

// targets opens each run's domain, and checks that its heads can be trusted.
func (w *worker) targets(ctx context.Context, f *postgres.Flush, partition int32, runs []run) ([]*postgres.Target, error) {
	targets := make([]*postgres.Target, len(runs))
	for i, r := range runs {
		target, err := f.Target(ctx, r[0].Domain, r[0].Load)
		if err != nil {
			return nil, err
		}
		if target == nil {
			continue
		}
		token, err := w.State.Shard(target.ID, partition).Token()
		if err != nil {
			return nil, err
		}
		if token != target.Progress.Token {
			return nil, staleError{domain: target.ID}
		}
		targets[i] = target
	}
	return targets, nil
}

func apply(ctx context.Context, target *postgres.Target, shard state.Shard, heads *state.Batch, r run) (err error) {
	cursor, err := shard.NewCursor()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cursor.Close()) }()
	m := &merge{target: target, cursor: cursor, heads: heads, run: r}
	if r[0].Load == 0 {
		m.pass = historise.NewPass(target.Past(), historise.Arrival{})
		err = m.entries(ctx, newEvents(&target.Progress, r), nil)
	} else {
		err = m.load(ctx, r)
	}
	if err != nil {
		return err
	}
	return m.reviseWaiting(ctx)
}

func (m *merge) load(ctx context.Context, r run) error {
	progress, running := &m.target.Progress, m.target.Running
	if running == nil || running.Load != r[0].Load {
		return fmt.Errorf("load %d is running, but not in its domain", r[0].Load)
	}
	if progress.Load != running.Load {
		progress.Load, progress.Through = running.Load, ""
	}
	m.pass = historise.NewPass(m.target.Past(), running.Arrival)
	for _, chunk := range r {
		if chunk.Span.After != progress.Through {
			// A resent chunk, or one after a gap. A load with a gap never completes, and is withdrawn.
			continue
		}
		for i := range chunk.Entries {
			chunk.Entries[i].KnownAt = running.KnownAt
		}
		if err := m.entries(ctx, chunk.Entries, m.pass.Covered(chunk.Span)); err != nil {
			return err
		}
		progress.Through = chunk.Span.Through
	}
	return nil
}

// newEvents returns the events that the partition has not flushed before, by
// unit and then by arrival, and notes them in progress.
func newEvents(progress *postgres.Progress, r run) []wire.Entry {
	var events []*wire.Entry
	for _, chunk := range r {
		if chunk.AfterLoad < progress.Load {
			// Its publisher had lost the lease, so it could not record its offsets, and sends these again.
			continue
		}
		origin := chunk.Origin.String()
		flushed, known := progress.Origins[origin]
		for i := range chunk.Entries {
			if e := &chunk.Entries[i]; !known || e.Origin > flushed {
				events, progress.Origins[origin] = append(events, e), e.Origin
			}
		}
	}
	slices.SortStableFunc(events, func(a, b *wire.Entry) int { return strings.Compare(string(a.Unit), string(b.Unit)) })
	sorted := make([]wire.Entry, len(events))
	for i, e := range events {
		sorted[i] = *e
	}
	return sorted
}
