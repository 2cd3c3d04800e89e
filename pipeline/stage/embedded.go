package stage

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// One process gains nothing from many partitions, and each costs a small load a commit.
const embeddedPartitions = 3

// startEmbedded starts a broker that has no port and keeps nothing on disk.
// It only carries records: after a crash, an unfinished load is withdrawn.
func (s *Stage) startEmbedded() (err error) {
	network := &kfake.VirtualNetwork{}
	s.embedded, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.Ports(9092), kfake.ListenFn(network.Listen),
		// A segment for each batch: the broker then neither copies a growing one nor keeps a flushed one.
		kfake.BrokerConfigs(map[string]string{"log.segment.bytes": "14"}))
	if err != nil {
		return fmt.Errorf("starting the embedded broker: %w", err)
	}
	s.options = append(s.options, kgo.SeedBrokers(s.embedded.ListenAddrs()...), kgo.Dialer(network.DialContext))
	return nil
}

// release frees the embedded broker's records below offsets that have been flushed.
func (s *Stage) release(ctx context.Context, flushed kadm.ListedOffsets) error {
	if s.embedded == nil {
		return nil
	}
	_, err := s.Admin().DeleteRecords(ctx, flushed.Offsets())
	return err
}
