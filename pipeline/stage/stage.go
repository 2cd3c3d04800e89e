// Package stage is the staging topic: on a Kafka cluster, or on a broker that
// runs inside the process.
package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"redstream/internal/config"
	"redstream/internal/loads"
	"redstream/internal/pg"
)

// maxRecordBytes leaves room for a chunk that ends with the largest row.
const maxRecordBytes = 20 << 20

const (
	connectTimeout  = 15 * time.Second
	deliveryTimeout = time.Minute
)

// ErrLostRecords means that Kafka no longer has records that were not yet
// historised. Retrying cannot help.
var ErrLostRecords = errors.New("records are lost")

// Stage is an open staging topic.
type Stage struct {
	Topic string
	// Partitions is how many the topic had when the database adopted it.
	Partitions int
	// ID is the topic's id in Kafka.
	ID string

	pool     *pgxpool.Pool
	options  []kgo.Opt
	producer *kgo.Client
	// embedded is nil for a Kafka cluster.
	embedded *kfake.Cluster
}

// Open connects to the staging topic, creating it if need be. For the embedded
// broker, the caller must hold the worker lock alone.
func Open(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) (_ *Stage, err error) {
	s := &Stage{Topic: cfg.Name + ".staging", pool: pool, options: []kgo.Opt{kgo.ClientID(cfg.Name)}}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	partitions, compression := embeddedPartitions, kgo.NoCompression()
	if cfg.Kafka != nil {
		partitions = cfg.Kafka.Partitions
	}
	if cfg.EmbeddedKafka() {
		if err := s.startEmbedded(); err != nil {
			return nil, err
		}
	} else {
		s.options, compression = append(s.options, kgo.SeedBrokers(cfg.Kafka.Brokers...)), kgo.SnappyCompression()
	}
	s.producer, err = s.NewClient(kgo.DefaultProduceTopic(s.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(maxRecordBytes), kgo.ProducerBatchCompression(compression), kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	if err := s.ensureTopic(ctx, partitions); err != nil {
		return nil, fmt.Errorf("topic %s: %w; check `kafka: {brokers: ...}` in the config", s.Topic, err)
	}
	return s, s.adopt(ctx, cfg.EmbeddedKafka())
}

// NewClient returns another client of the same cluster.
func (s *Stage) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(s.options, []kgo.Opt{kgo.MetadataMinAge(100 * time.Millisecond), kgo.DisableClientMetrics()}, options)...)
}

// Admin returns an administrative client of the cluster.
func (s *Stage) Admin() *kadm.Client { return kadm.NewClient(s.producer) }

// Close ends the connection, and the embedded broker.
func (s *Stage) Close() {
	if s.producer != nil {
		s.producer.Close()
	}
	if s.embedded != nil {
		s.embedded.Close()
	}
}

func (s *Stage) ensureTopic(ctx context.Context, partitions int) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return pg.Await(ctx, func() (bool, error) {
		topics, err := s.Admin().ListTopics(ctx, s.Topic)
		if err != nil {
			return false, err
		}
		topic := topics[s.Topic]
		if !errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			s.ID, s.Partitions = topic.ID.String(), len(topic.Partitions)
			if kerr.IsRetriable(topic.Err) {
				return false, nil
			}
			return true, topic.Err
		}
		const brokersDefault = -1
		created, err := s.Admin().CreateTopic(ctx, int32(partitions), brokersDefault, map[string]*string{
			"max.message.bytes": new(strconv.Itoa(maxRecordBytes + 1024)), "cleanup.policy": new("delete"),
		}, s.Topic)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			return false, nil
		}
		s.ID, s.Partitions = created.ID.String(), partitions
		return true, err
	})
}

// Restart is the way out when the staging topic has lost records.
const Restart = "stop the workers, delete the staging topic if it exists, and run `DELETE FROM red.stream_offsets` in PostgreSQL; " +
	"the sources' topics are then read again from their start, and what is stored already is skipped"

// adopt makes this topic the one that PostgreSQL's offsets refer to.
func (s *Stage) adopt(ctx context.Context, embedded bool) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var topic, id string
		var partitions int
		var streams bool
		err := tx.QueryRow(ctx, `SELECT staging_topic, staging_id, partitions, EXISTS (SELECT FROM red.stream_offsets) FROM red.settings FOR UPDATE`).
			Scan(&topic, &id, &partitions, &streams)
		switch {
		case err != nil:
			return err
		case topic == s.Topic && id == s.ID && partitions <= s.Partitions:
			s.Partitions = partitions
			return nil
		// An unfinished load is simply withdrawn, but a stream has moved on from what it staged.
		case streams && embedded:
			return fmt.Errorf("streams feed this database through the topic %s, so the config needs their `kafka: {brokers: ...}`", topic)
		case streams:
			return fmt.Errorf("%w: streams feed this database through the topic %s with the id %s, but Kafka's %s has the id %s. "+
				"Check `name` and `kafka` in the config. If the topic was re-created, %s", ErrLostRecords, topic, id, s.Topic, s.ID, Restart)
		}
		var batch pgx.Batch
		batch.Queue(`UPDATE red.settings SET staging_topic = $1, staging_id = $2, partitions = $3`, s.Topic, s.ID, s.Partitions)
		batch.Queue(`DELETE FROM red.partitions`)
		batch.Queue(`INSERT INTO red.partitions (partition, fence) SELECT generate_series(0, $1::integer - 1), 0`, s.Partitions)
		if partitions != s.Partitions {
			// Keys change partition, so every cache is void.
			batch.Queue(`DELETE FROM red.progress`)
			batch.Queue(`INSERT INTO red.progress (domain_id, partition, token) SELECT domain_id, partition, ` + loads.NewToken + ` FROM red.domains, red.partitions`)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}
