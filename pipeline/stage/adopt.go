package stage

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kerr"

	"redstream/internal/loads"
)

// Restart is the way out when the staging topic has lost records.
const Restart = "stop the workers, delete the staging topic if it exists, and run `UPDATE red.stream_offsets SET next_offset = -1` in PostgreSQL; " +
	"the sources' topics are then read again from their start, and events that have a position and are stored already are skipped. If they do not reach back far enough, take a new snapshot"

// adopt makes this topic the one that PostgreSQL's offsets refer to.
func (s *Stage) adopt(ctx context.Context, embedded bool) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		var topic, id string
		var partitions int
		var streams bool
		err := tx.QueryRow(ctx, `SELECT staging_topic, staging_id, partitions, EXISTS (SELECT FROM red.stream_offsets WHERE next_offset > 0)
			FROM red.settings FOR UPDATE`).Scan(&topic, &id, &partitions, &streams)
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
		// What the topic has from an earlier adoption is flushed, withdrawn or sent again.
		ends, err := s.ends(ctx)
		if err != nil {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`UPDATE red.settings SET staging_topic = $1, staging_id = $2, partitions = $3`, s.Topic, s.ID, s.Partitions)
		batch.Queue(`DELETE FROM red.partitions`)
		for partition := range int32(s.Partitions) {
			batch.Queue(`INSERT INTO red.partitions (partition, fence, next_offset) VALUES ($1, 0, $2)`, partition, ends[s.Topic][partition].Offset)
		}
		if partitions != s.Partitions {
			// Keys change partition, so every cache is void.
			batch.Queue(`DELETE FROM red.progress`)
			batch.Queue(`INSERT INTO red.progress (domain_id, partition, token) SELECT domain_id, partition, ` + loads.NewToken + ` FROM red.domains, red.partitions`)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// Check returns an error if the topic is no longer the one that the stage and
// the database have adopted. A client that starts later could not tell.
func (s *Stage) Check(ctx context.Context) error {
	var adopted string
	if err := s.pool.QueryRow(ctx, `SELECT staging_id FROM red.settings`).Scan(&adopted); err != nil {
		return err
	}
	if adopted != s.ID {
		return ErrReplaced
	}
	topics, err := s.Admin().ListTopics(ctx, s.Topic)
	if err != nil {
		return fmt.Errorf("cannot reach Kafka: %w", err)
	}
	switch topic := topics[s.Topic]; {
	case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
		// A broker that is starting may say so too.
		return fmt.Errorf("the topic %s is missing; if it was deleted, %s", s.Topic, Restart)
	case topic.Err != nil:
		return fmt.Errorf("topic %s: %w", s.Topic, topic.Err)
	case topic.ID.String() != s.ID:
		return fmt.Errorf("%w: the topic %s was re-created; %s", ErrLostRecords, s.Topic, Restart)
	}
	return nil
}
