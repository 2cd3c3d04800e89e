// Package worker historises the staging topic: it applies each partition's
// statements to the heads in its state store, and flushes the changes.
//
// A worker keeps nothing that matters. After any error its owner throws it
// away and starts another, which picks up from PostgreSQL.
package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kgo"

	"redstream/internal/pg"
	"redstream/pipeline/stage"
	"redstream/pipeline/wire"
	"redstream/sinks/postgres"
	"redstream/state"
)

// Options are what a worker needs.
type Options struct {
	Pool  *pgxpool.Pool
	Stage *stage.Stage
	State *state.Store
	// TempDir takes what a rebuild cannot sort in memory.
	TempDir string
	// Group is the consumer group to join. Without one the worker takes every partition.
	Group string
}

type worker struct {
	Options
	sink *postgres.Sink

	mutex  sync.Mutex
	claims map[int32]postgres.Claim
}

const (
	sessionTimeout = 10 * time.Second
	// fetchBytes is about the most that one flush takes.
	fetchBytes = 4 << 20
)

// Run historises until ctx ends or something fails.
func Run(ctx context.Context, options Options) error {
	w := &worker{Options: options, sink: postgres.New(options.Pool), claims: map[int32]postgres.Claim{}}
	client, err := w.connect(ctx)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := stage.FetchError(fetches, stage.Restart); err != nil {
			return err
		}
		if err := w.historise(ctx, fetches); err != nil {
			return err
		}
		client.AllowRebalance()
	}
}

func (w *worker) connect(ctx context.Context) (*kgo.Client, error) {
	topic := w.Stage.Topic
	options := append(stage.ConsumerOptions(), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxWait(time.Second))
	if w.Group == "" {
		all := make([]int32, w.Stage.Partitions)
		for i := range all {
			all[i] = int32(i)
		}
		offsets, err := w.claim(ctx, all)
		if err != nil {
			return nil, err
		}
		return w.Stage.NewClient(append(options, kgo.ConsumePartitions(offsets))...)
	}
	drop := func(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		for _, partition := range lost[topic] {
			delete(w.claims, partition)
		}
	}
	// Offsets live in PostgreSQL. The group only shares out the partitions.
	return w.Stage.NewClient(append(options,
		kgo.ConsumerGroup(w.Group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(time.Second),
		kgo.OnPartitionsRevoked(drop), kgo.OnPartitionsLost(drop),
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return w.claim(ctx, slices.Collect(maps.Keys(assigned[topic])))
		}))...)
}

// claim fences partitions and returns where to read them from.
func (w *worker) claim(ctx context.Context, partitions []int32) (map[string]map[int32]kgo.Offset, error) {
	claims, err := w.sink.Claim(ctx, partitions)
	if err != nil {
		return nil, fmt.Errorf("claiming partitions: %w", err)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	offsets := map[int32]kgo.Offset{}
	for _, claim := range claims {
		w.claims[claim.Partition], offsets[claim.Partition] = claim, stage.At(claim.Next)
	}
	return map[string]map[int32]kgo.Offset{w.Stage.Topic: offsets}, nil
}

// backlog is a partition's records that are fetched but not flushed.
type backlog struct {
	claim   postgres.Claim
	records []*kgo.Record
	// stale is a domain whose heads must be rebuilt first, or zero.
	stale int32
}

// historise flushes all the fetched records, partitions side by side.
func (w *worker) historise(ctx context.Context, fetches kgo.Fetches) error {
	backlogs, err := w.backlogs(fetches)
	for err == nil && len(backlogs) > 0 {
		flushes := pool.New().WithMaxGoroutines(pg.Parallelism()).WithErrors().WithFirstError()
		for _, b := range backlogs {
			flushes.Go(func() error { return w.flushAll(ctx, b) })
		}
		if err := flushes.Wait(); err != nil {
			return err
		}
		backlogs = slices.DeleteFunc(backlogs, func(b *backlog) bool { return len(b.records) == 0 })
		if len(backlogs) > 0 {
			err = w.rebuild(ctx, backlogs[0].stale)
		}
	}
	return err
}

func (w *worker) backlogs(fetches kgo.Fetches) ([]*backlog, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	byPartition := map[int32]*backlog{}
	for record := range fetches.RecordsAll() {
		claim, owned := w.claims[record.Partition]
		if !owned || record.Offset < claim.Next {
			continue
		}
		b := byPartition[record.Partition]
		if b == nil {
			b = &backlog{claim: claim}
			byPartition[record.Partition] = b
		}
		// Nothing but chunks is written to the topic, so its offsets have no gaps.
		if next := claim.Next + int64(len(b.records)); record.Offset != next {
			return nil, fmt.Errorf("%w: partition %d of %s has no offset %d; %s", stage.ErrLostRecords, record.Partition, record.Topic, next, stage.Restart)
		}
		b.records = append(b.records, record)
	}
	return slices.Collect(maps.Values(byPartition)), nil
}

// flushAll empties a backlog, or stops at a domain whose heads are stale.
func (w *worker) flushAll(ctx context.Context, b *backlog) error {
	chunks := make([]wire.Chunk, len(b.records))
	for i, record := range b.records {
		var err error
		if chunks[i], err = wire.Decode(record.Value); err != nil {
			return fmt.Errorf("offset %d of partition %d of %s: %w", record.Offset, record.Partition, record.Topic, err)
		}
	}
	for len(chunks) > 0 {
		runs, taken := nextRuns(chunks)
		next := b.claim.Next + int64(taken)
		err := w.flush(ctx, b.claim, runs, next)
		if stale, ok := errors.AsType[staleError](err); ok {
			b.stale = stale.domain
			return nil
		}
		if err != nil {
			return err
		}
		w.advance(b.claim, next)
		chunks, b.records, b.claim.Next = chunks[taken:], b.records[taken:], next
	}
	return nil
}

func (w *worker) advance(claim postgres.Claim, next int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.claims[claim.Partition] == claim {
		claim.Next = next
		w.claims[claim.Partition] = claim
	}
}
