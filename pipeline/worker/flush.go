package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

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

var entryBuffers = sync.Pool{New: func() any { return new([]wire.Entry) }}

func apply(ctx context.Context, target *postgres.Target, shard state.Shard, heads *state.Batch, r run) (err error) {
	cursor, err := shard.NewCursor()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cursor.Close()) }()
	buffer := entryBuffers.Get().(*[]wire.Entry)
	defer entryBuffers.Put(buffer)
	m := &merge{target: target, cursor: cursor, heads: heads, run: r}
	if r[0].Load == 0 {
		err = m.stream(ctx, buffer)
	} else {
		err = m.load(ctx, buffer)
	}
	if err != nil {
		return err
	}
	return m.reviseWaiting(ctx)
}

func (m *merge) load(ctx context.Context, buffer *[]wire.Entry) (err error) {
	progress, running := &m.target.Progress, m.target.Running
	if running == nil || running.Load != m.run[0].Load {
		return fmt.Errorf("load %d is running, but not in its domain", m.run[0].Load)
	}
	if progress.Load != running.Load {
		progress.Load, progress.Through = running.Load, ""
	}
	m.pass = historise.NewPass(m.target.Past(), running.Arrival)
	entries := (*buffer)[:0]
	for _, chunk := range m.run {
		if chunk.Span.After != progress.Through {
			// A resent chunk, or one after a gap. A load with a gap never completes, and is withdrawn.
			continue
		}
		chunk.KnownAt, progress.Through = running.KnownAt, chunk.Span.Through
		if entries, err = chunk.Entries(entries); err != nil {
			return err
		}
		// A key's events may go on in the next chunk, so they wait for it.
		if *buffer = entries; len(entries) == 0 || !entries[0].Event {
			if err := m.entries(ctx, entries, m.pass.Covered(chunk.Span)); err != nil {
				return err
			}
			entries = entries[:0]
		}
	}
	return m.entries(ctx, entries, nil)
}

// stream applies the events that the partition has not flushed before, and notes them in its progress.
func (m *merge) stream(ctx context.Context, buffer *[]wire.Entry) error {
	progress, events := &m.target.Progress, (*buffer)[:0]
	for _, chunk := range m.run {
		if chunk.AfterLoad < progress.Load {
			// Its publisher had lost the lease, so it could not record its offsets, and sends these again.
			continue
		}
		all, err := chunk.Entries(events)
		if err != nil {
			return err
		}
		origin, first := chunk.Origin.String(), len(events)
		flushed, known := progress.Origins[origin]
		fresh := slices.DeleteFunc(all[first:], func(e wire.Entry) bool { return known && e.Origin <= flushed })
		if events = all[:first+len(fresh)]; len(fresh) > 0 {
			progress.Origins[origin] = fresh[len(fresh)-1].Origin
		}
	}
	// Entries are large, so their places are sorted, and each is moved once.
	places := make([]int, len(events))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(events[a].Unit, events[b].Unit), a-b) })
	for _, place := range places {
		events = append(events, events[place])
	}
	*buffer = events
	m.pass = historise.NewPass(m.target.Past(), historise.Arrival{})
	return m.entries(ctx, events[len(places):], nil)
}
