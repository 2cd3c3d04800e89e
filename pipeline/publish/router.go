package publish

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/sourcegraph/conc/pool"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"redstream/internal/catalog"
	"redstream/internal/config"
	"redstream/internal/pg"
	"redstream/pipeline/stage"
	"redstream/pipeline/wire"
)

const (
	// discoverEvery is how soon a new topic or partition is noticed.
	discoverEvery = time.Second
	// retryEvery is how soon events that had to wait are tried again.
	retryEvery = 100 * time.Millisecond
	// gatherFor lets a trickle of events share a flush.
	gatherFor = 20 * time.Millisecond

	sourceFetchBytes = 16 << 20
)

// router moves a source's topics into the staging topic.
type router struct {
	*Env
	source *config.Source
	client *kgo.Client
	topics map[string]*topic
}

// Route publishes a Debezium source's events until ctx ends or something
// fails. One process at a time should route a source.
func (e *Env) Route(ctx context.Context, source *config.Source) error {
	// Markers of transactions are kept so that offsets reach the end of the log.
	client, err := e.Stage.NewClient(append(stage.ConsumerOptions(), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(sourceFetchBytes), kgo.FetchMaxBytes(2*sourceFetchBytes), kgo.FetchMaxWait(500*time.Millisecond))...)
	if err != nil {
		return err
	}
	defer client.Close()
	r := &router{Env: e, source: source, client: client, topics: map[string]*topic{}}
	var discovered time.Time
	for waiting := false; ; {
		if time.Since(discovered) >= discoverEvery {
			if err := r.discover(ctx); err != nil {
				return err
			}
			if discovered.IsZero() && len(r.topics) == 0 {
				r.Log.Warn("no such topic yet; waiting for it", "source", source.Name, "topic", source.Debezium.Topic)
			}
			discovered = time.Now()
		}
		started := time.Now()
		if err := r.poll(ctx, waiting); err != nil {
			return err
		}
		if waiting, err = r.routeAll(ctx); err != nil {
			return err
		}
		if err := pg.Sleep(ctx, gatherFor-time.Since(started)); err != nil {
			return err
		}
	}
}

func (r *router) lostRemedy() string {
	return fmt.Sprintf("changes may be missing: have the connector take a new snapshot, and run `DELETE FROM red.stream_offsets WHERE source = '%s'` in PostgreSQL",
		strings.ReplaceAll(r.source.Name, "'", "''"))
}

func (r *router) poll(ctx context.Context, waiting bool) error {
	wait := discoverEvery
	if waiting {
		wait = retryEvery
	}
	pollCtx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	fetches := r.client.PollFetches(pollCtx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			f := r.topics[p.Topic].feeds[p.Partition]
			f.records = append(f.records, p.Records...)
		}
	})
	return stage.FetchError(fetches, r.lostRemedy())
}

// routeAll reports whether some records have to wait. It fetches no more for those partitions.
func (r *router) routeAll(ctx context.Context) (waiting bool, err error) {
	topics := pool.New().WithMaxGoroutines(pg.Parallelism()).WithErrors().WithFirstError()
	for _, t := range r.topics {
		if feeds := t.waitingFeeds(); len(feeds) > 0 {
			topics.Go(func() error { return r.route(ctx, t, feeds) })
		}
	}
	if err := topics.Wait(); err != nil {
		return false, err
	}
	for name, t := range r.topics {
		for partition, f := range t.feeds {
			pause := len(f.records) > 0
			if which := map[string][]int32{name: {partition}}; pause && !f.paused {
				r.client.PauseFetchPartitions(which)
			} else if f.paused && !pause {
				r.client.ResumeFetchPartitions(which)
			}
			f.paused, waiting = pause, waiting || pause
		}
	}
	return waiting, nil
}

// sourceTopics returns the topics that a source reads.
func (e *Env) sourceTopics(ctx context.Context, source *config.Source) (kadm.TopicDetails, error) {
	var names []string
	if !source.Debezium.Pattern() {
		names = []string{source.Debezium.Topic}
	}
	topics, err := e.Stage.Admin().ListTopics(ctx, names...)
	maps.DeleteFunc(topics, func(name string, t kadm.TopicDetail) bool {
		_, matches := source.Debezium.TableOf(name)
		if matches && t.Err != nil && !kerr.IsRetriable(t.Err) {
			err = errors.Join(err, fmt.Errorf("topic %s: %w", name, t.Err))
		}
		return !matches || name == e.Stage.Topic || t.Err != nil
	})
	return topics, err
}

// storedOffset is a row of red.stream_offsets.
type storedOffset struct {
	TopicID     string
	Next        int64
	DeleteStyle int
}

type topicPartition struct {
	topic     string
	partition int32
}

func (e *Env) storedOffsets(ctx context.Context, source *config.Source) (map[topicPartition]storedOffset, error) {
	rows, _ := e.Pool.Query(ctx, `SELECT topic, partition, topic_id, next_offset, delete_style FROM red.stream_offsets WHERE source = $1`, source.Name)
	offsets := map[topicPartition]storedOffset{}
	var at topicPartition
	var stored storedOffset
	_, err := pgx.ForEachRow(rows, []any{&at.topic, &at.partition, &stored.TopicID, &stored.Next, &stored.DeleteStyle}, func() error {
		offsets[at] = stored
		return nil
	})
	return offsets, err
}

// bounds returns the first offsets that topics have, and those after their last.
func (e *Env) bounds(ctx context.Context, topics []string) (starts, ends kadm.ListedOffsets, err error) {
	if starts, err = e.Stage.Starts(ctx, topics...); err == nil {
		ends, err = e.Stage.Ends(ctx, topics...)
	}
	return starts, ends, err
}

// discover starts reading the partitions that are new to the router.
func (r *router) discover(ctx context.Context) error {
	details, err := r.sourceTopics(ctx, r.source)
	if err != nil {
		return err
	}
	maps.DeleteFunc(details, func(name string, detail kadm.TopicDetail) bool {
		t := r.topics[name]
		return t != nil && len(t.feeds) == len(detail.Partitions) && t.id == detail.ID.String()
	})
	if len(details) == 0 {
		return nil
	}
	offsets, err := r.storedOffsets(ctx, r.source)
	if err != nil {
		return err
	}
	starts, ends, err := r.bounds(ctx, details.Names())
	if err != nil {
		return err
	}
	for name, detail := range details {
		t, err := r.topic(name, detail.ID.String())
		if err != nil {
			return err
		}
		for partition := range detail.Partitions {
			start, listed := starts.Lookup(name, partition)
			stored, known := offsets[topicPartition{name, partition}]
			switch {
			case !listed || t.feeds[partition] != nil:
				continue
			case !known:
				stored.Next = start.Offset
			case stored.TopicID != t.id:
				return fmt.Errorf("%w: the topic %s was deleted and created again; %s", stage.ErrLostRecords, name, r.lostRemedy())
			case stored.Next < start.Offset || stored.Next > ends[name][partition].Offset:
				return fmt.Errorf("%w: partition %d of %s no longer has offset %d; %s", stage.ErrLostRecords, partition, name, stored.Next, r.lostRemedy())
			}
			t.feeds[partition] = r.newFeed(t, wire.Origin{Source: r.source.Name, Topic: name, TopicID: t.id, Partition: partition}, stored)
			r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{name: {partition: stage.At(stored.Next)}})
		}
	}
	return nil
}

func (r *router) topic(name, id string) (*topic, error) {
	if t := r.topics[name]; t != nil {
		if t.id != id {
			return nil, fmt.Errorf("the topic %s was deleted and created again", name)
		}
		return t, nil
	}
	t := &topic{name: name, id: id, table: r.source.Table, feeds: map[int32]*feed{}}
	if matched, _ := r.source.Debezium.TableOf(name); t.table == "" {
		t.table = catalog.TableName(matched)
	}
	if at := slices.IndexFunc(slices.Collect(maps.Values(r.topics)), func(other *topic) bool { return other.table == t.table }); at >= 0 {
		return nil, &catalog.ConflictError{Table: t.table, Problem: fmt.Sprintf(
			"the topic %s and another whose name differs only in spelling would both feed it; give each a source and a table of its own", name)}
	}
	r.topics[name] = t
	return t, nil
}

// AwaitRouted waits until all that a source's topics have now is in the staging topic.
func (e *Env) AwaitRouted(ctx context.Context, source *config.Source) error {
	topics, err := e.sourceTopics(ctx, source)
	if err != nil {
		return err
	}
	starts, ends, err := e.bounds(ctx, topics.Names())
	if err != nil {
		return err
	}
	return pg.Await(ctx, func() (bool, error) {
		offsets, err := e.storedOffsets(ctx, source)
		routed := true
		ends.Each(func(end kadm.ListedOffset) {
			start := starts[end.Topic][end.Partition].Offset
			stored, known := offsets[topicPartition{end.Topic, end.Partition}]
			// Offsets that Kafka does not have make the router stop, and must not pass for done.
			sound := stored.TopicID == topics[end.Topic].ID.String()
			routed = routed && (!known && start == end.Offset || known && sound && stored.Next >= end.Offset)
		})
		return routed, err
	})
}
