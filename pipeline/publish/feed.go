package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"redstream/internal/catalog"
	"redstream/internal/loads"
	"redstream/internal/pg"
	"redstream/pipeline/wire"
	"redstream/record"
	"redstream/sources/debezium"
)

// topic is one of a source's topics, which feeds one table.
type topic struct {
	name, id, table string
	// domain is zero until an event has been bound to the table.
	domain atomic.Int32
	feeds  map[int32]*feed
}

func (t *topic) waitingFeeds() (feeds []*feed) {
	for _, f := range t.feeds {
		if len(f.records) > 0 {
			feeds = append(feeds, f)
		}
	}
	return feeds
}

// feed is one partition of a topic.
type feed struct {
	origin  wire.Origin
	decoder *debezium.Decoder
	reader  *eventReader
	// next is the offset that PostgreSQL has.
	next int64
	// records are fetched but not routed. The first decoded of them have given events and rejected.
	records  []*kgo.Record
	decoded  int
	events   []event
	rejected []rejectedEvent
	paused   bool
	wait     orphanWait
}

type rejectedEvent struct {
	offset int64
	loads.Rejected
}

func (r *router) newFeed(t *topic, origin wire.Origin, stored storedOffset) *feed {
	options := r.decoderOptions(r.source, func(string) string { return t.table })
	options.Deletes = debezium.DeleteStyle(stored.DeleteStyle)
	return &feed{
		origin: origin, next: stored.Next, decoder: debezium.NewDecoder(options),
		reader: r.newEventReader(r.source, t.table, func(ctx context.Context, binding *catalog.Binding) error {
			t.domain.Store(binding.DomainID)
			return r.Catalog.Adopt(ctx, binding)
		}),
	}
}

func (f *feed) decode(ctx context.Context) error {
	now := time.Now()
	at := arrival{now: now, day: record.DayOf(now.In(f.reader.zone))}
	var headers []debezium.Header
	for ; f.decoded < len(f.records); f.decoded++ {
		r := f.records[f.decoded]
		if r.Attrs.IsControl() {
			continue
		}
		headers = headers[:0]
		for _, h := range r.Headers {
			headers = append(headers, debezium.Header(h))
		}
		change, err := f.decoder.Decode(ctx, debezium.Message{Key: r.Key, Value: r.Value, Headers: headers, Time: r.Timestamp})
		var rejected *rejection
		if err == nil && change != nil {
			f.events, rejected, err = f.reader.read(ctx, f.events, change, r.Offset, at)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", loads.AtOffset(r.Topic, r.Partition, r.Offset), err)
		}
		if rejected != nil {
			raw := r.Value
			if raw == nil {
				raw = r.Key
			}
			f.rejected = append(f.rejected, rejectedEvent{r.Offset, loads.Rejected{
				Origin: loads.AtOffset(r.Topic, r.Partition, r.Offset), Key: rejected.key, Reason: rejected.Error(), Raw: string(raw),
			}})
		}
	}
	return nil
}

// route publishes what a topic's feeds have fetched, unless a load has the domain.
func (r *router) route(ctx context.Context, t *topic, feeds []*feed) error {
	decoders := pool.New().WithMaxGoroutines(pg.Parallelism()).WithErrors().WithFirstError()
	for _, f := range feeds {
		decoders.Go(func() error { return f.decode(ctx) })
	}
	if err := decoders.Wait(); err != nil {
		return err
	}
	// ends has the offset up to which each feed is routed now.
	ends := make([]int64, len(feeds))
	for i, f := range feeds {
		ends[i] = f.records[len(f.records)-1].Offset + 1
	}
	if !slices.ContainsFunc(feeds, func(f *feed) bool { return len(f.events) > 0 }) {
		return r.commit(ctx, r.Pool, t, feeds, ends)
	}
	lease, err := loads.TryTake(ctx, r.Pool, t.domain.Load())
	if lease == nil {
		return err
	}
	defer lease.Release()
	if err := r.stopAtOrphans(ctx, t, feeds, ends); err != nil {
		return err
	}
	knownAt, err := lease.Stamp(ctx)
	if err != nil {
		return err
	}
	sender := r.Stage.NewSender()
	for i, f := range feeds {
		packer := newPacker(r.Stage, sender, wire.Header{Domain: t.domain.Load(), Origin: f.origin, KnownAt: knownAt, AfterLoad: lease.LastLoad})
		for j := 0; j < len(f.events) && f.events[j].Origin < ends[i]; j++ {
			if err := packer.add(ctx, f.events[j].bsk, f.events[j].Unit, f.events[j].Statement); err != nil {
				return err
			}
		}
		if err := packer.finish(ctx); err != nil {
			return err
		}
	}
	if err := sender.Flush(ctx); err != nil {
		return err
	}
	// On the lease's connection, so that offsets move only if the lease held throughout.
	return r.commit(ctx, lease.Conn, t, feeds, ends)
}

var errOtherRouter = errors.New("another process is routing the source")

type beginner interface {
	Begin(context.Context) (pgx.Tx, error)
}

// commit stores the feeds' new offsets and rejected events, and forgets what lies before them.
func (r *router) commit(ctx context.Context, db beginner, t *topic, feeds []*feed, ends []int64) error {
	var rejected []loads.Rejected
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		for i, f := range feeds {
			end := ends[i]
			moved, err := tx.Exec(ctx, `INSERT INTO red.stream_offsets AS o VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (source, topic, partition) DO UPDATE SET next_offset = $5, delete_style = $6, future_dated = o.future_dated + $7
				WHERE o.next_offset = $8`, f.origin.Source, t.name, f.origin.Partition, t.id, end, int(f.decoder.Deletes()), f.reader.futureDated, f.next)
			if err != nil {
				return err
			}
			if moved.RowsAffected() == 0 {
				return errOtherRouter
			}
			for ; len(f.rejected) > 0 && f.rejected[0].offset < end; f.rejected = f.rejected[1:] {
				rejected = append(rejected, f.rejected[0].Rejected)
			}
			// If the transaction fails, the router is thrown away with its feeds.
			f.records = slices.DeleteFunc(f.records, func(r *kgo.Record) bool { return r.Offset < end })
			f.events = slices.DeleteFunc(f.events, func(e event) bool { return e.Origin < end })
			f.next, f.decoded, f.reader.futureDated = end, len(f.records), 0
		}
		if len(rejected) > 0 {
			r.Log.Warn("events were rejected; see red.rejected", "source", r.source.Name, "topic", t.name, "count", len(rejected))
		}
		return loads.Reject(ctx, tx, r.source.Name, t.table, 0, rejected)
	})
}

// orphanPatience is how long the delete of a key change may take to reach Kafka after its insert.
const orphanPatience = 3 * time.Second

// orphanWait is a feed's wait for the delete that belongs to the orphan at offset.
type orphanWait struct {
	offset int64
	since  time.Time
	// ends is where the topic ended once orphanPatience had passed.
	ends kadm.ListedOffsets
}

// stopAtOrphans fills in orphans, and lowers a feed's end to an orphan whose
// delete may still come from another partition. The others are read on meanwhile.
func (r *router) stopAtOrphans(ctx context.Context, t *topic, feeds []*feed, ends []int64) error {
	isOrphan := func(e event) bool { return e.orphan }
	if !slices.ContainsFunc(feeds, func(f *feed) bool { return slices.ContainsFunc(f.events, isOrphan) }) {
		return nil
	}
	var all []*event
	for _, f := range feeds {
		for i := range f.events {
			all = append(all, &f.events[i])
		}
	}
	if err := r.fillOrphans(ctx, t.domain.Load(), all); err != nil {
		return err
	}
	for i, f := range feeds {
		at := slices.IndexFunc(f.events, isOrphan)
		if at < 0 || len(t.feeds) == 1 {
			continue
		}
		offset := f.events[at].Origin
		if f.wait.since.IsZero() || f.wait.offset != offset {
			f.wait = orphanWait{offset: offset, since: time.Now()}
		}
		if f.wait.ends == nil && time.Since(f.wait.since) > orphanPatience {
			var err error
			if f.wait.ends, err = r.Stage.Ends(ctx, t.name); err != nil {
				return err
			}
		}
		if f.wait.ends == nil || !t.readUpTo(f.wait.ends) {
			ends[i] = offset
		}
	}
	return nil
}

// readUpTo reports whether every partition has been read up to ends, or is itself waiting.
func (t *topic) readUpTo(ends kadm.ListedOffsets) bool {
	for partition, f := range t.feeds {
		if !f.paused && f.next < ends[t.name][partition].Offset {
			return false
		}
	}
	return true
}
