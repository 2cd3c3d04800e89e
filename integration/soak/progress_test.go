package soak_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// progress is how far the work has come.
type progress struct {
	// offsets has the next one of each partition, of the staging topic and the sources' topics, as "topic/3".
	offsets map[string]int64
	fence   int64
}

func (s *soak) progress(ctx context.Context) (p progress, err error) {
	err = s.psa.scan(ctx, `SELECT jsonb_object_agg(topic || '/' || partition, next_offset), (SELECT max(fence) FROM red.partitions)
		FROM (SELECT topic, partition, next_offset FROM red.stream_offsets
			UNION ALL SELECT staging_topic, partition, next_offset FROM red.partitions, red.settings) o`, nil, &p.offsets, &p.fence)
	return p, err
}

// awaitMoved waits until every partition of every topic has got further than it was.
func (s *soak) awaitMoved(ctx context.Context, before progress) error {
	return await(ctx, func() error {
		now, err := s.progress(ctx)
		for partition, offset := range now.offsets {
			err = errors.Join(err, unless(offset > before.offsets[partition], "%s stands at %d", partition, offset))
		}
		return err
	})
}

// awaitTakeover waits until partitions have a new owner, and all work goes on.
func (s *soak) awaitTakeover(ctx context.Context, before progress) error {
	if err := s.psa.await(ctx, `SELECT max(fence) > $1 FROM red.partitions`, before.fence); err != nil {
		return err
	}
	return s.awaitMoved(ctx, before)
}

func (s *soak) awaitMembers(ctx context.Context, count int) error {
	return await(ctx, func() error {
		groups, err := s.admin.DescribeGroups(ctx, s.staging)
		group := groups[s.staging]
		settled := group.State == "Stable" || group.State == "Empty"
		return errors.Join(err, unless(settled && len(group.Members) == count, "the group is %q with %d members, not %d", group.State, len(group.Members), count))
	})
}

// awaitCalm waits until all workers are in the group, all work goes on, and the traveling now has passed this moment.
func (s *soak) awaitCalm(ctx context.Context) error {
	if err := s.awaitMembers(ctx, len(s.workers)); err != nil {
		return err
	}
	now := time.Now()
	before, err := s.progress(ctx)
	if err != nil {
		return err
	}
	return errors.Join(s.awaitMoved(ctx, before), s.psa.await(ctx, `SELECT red.traveling_now() > $1`, now))
}

func (s *soak) endOffsets(ctx context.Context, topics ...string) (ends kadm.ListedOffsets, err error) {
	err = await(ctx, func() error {
		ends, err = s.admin.ListEndOffsets(ctx, topics...)
		return errors.Join(err, ends.Error())
	})
	return ends, err
}

// awaitHistorised waits until all that the sources' topics have now is flushed.
func (s *soak) awaitHistorised(ctx context.Context) error {
	for _, topics := range [][]string{{s.connector.Topic(items), s.plainTopic}, {s.staging}} {
		ends, err := s.endOffsets(ctx, topics...)
		if err != nil {
			return err
		}
		err = await(ctx, func() error {
			now, err := s.progress(ctx)
			ends.Each(func(end kadm.ListedOffset) {
				partition := fmt.Sprintf("%s/%d", end.Topic, end.Partition)
				err = errors.Join(err, unless(now.offsets[partition] >= end.Offset, "%s is at %d of %d", partition, now.offsets[partition], end.Offset))
			})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
