package stage

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Observer looks at the cluster over connections of its own, so that giving up on an answer never disturbs the work.
type Observer struct {
	// Topic is the staging topic.
	Topic  string
	client *kgo.Client
}

// NewObserver returns an observer, which the caller must close.
func (s *Stage) NewObserver() (*Observer, error) {
	client, err := s.NewClient(kgo.RequestRetries(1))
	return &Observer{Topic: s.Topic, client: client}, err
}

// Close ends the observer's connections.
func (o *Observer) Close() { o.client.Close() }

// Ping returns nil if a broker answers.
func (o *Observer) Ping(ctx context.Context) error {
	// The client's own Ping always starts with the same broker, which may be the one that hangs.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	_, err := request.RequestWith(ctx, o.client)
	return err
}

// Topics describes those of the named topics that exist, or all if none is named.
func (o *Observer) Topics(ctx context.Context, names ...string) (kadm.TopicDetails, error) {
	topics, err := kadm.NewClient(o.client).ListTopics(ctx, names...)
	for name, topic := range topics {
		if errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			delete(topics, name)
		}
	}
	return topics, err
}

// Lag is what a reader has still to do.
type Lag struct {
	Records int64
	// Age is that of the oldest record which is next in its partition, by its Kafka timestamp.
	Age time.Duration
}

// Lag measures a reader of topics whose next offsets are next. One that is absent is the partition's first.
func (o *Observer) Lag(ctx context.Context, topics kadm.TopicDetails, next kadm.Offsets) (lag Lag, err error) {
	if len(topics) == 0 {
		return lag, nil // Kafka would take none for all
	}
	admin := kadm.NewClient(o.client)
	starts, startsErr := admin.ListStartOffsets(ctx, topics.Names()...)
	ends, endsErr := admin.ListCommittedOffsets(ctx, topics.Names()...)
	if err := errors.Join(topics.Error(), startsErr, endsErr, starts.Error(), ends.Error()); err != nil {
		return lag, err
	}
	for name, topic := range topics {
		for partition := range topic.Partitions {
			from, end := max(next[name][partition].At, starts[name][partition].Offset), ends[name][partition].Offset
			if from >= end {
				continue
			}
			age, err := o.age(ctx, topic, partition, from)
			if err != nil {
				return lag, err
			}
			lag.Records, lag.Age = lag.Records+end-from, max(lag.Age, age)
		}
	}
	return lag, nil
}

// age returns that of the first record from offset on, or zero if there is none.
func (o *Observer) age(ctx context.Context, topic kadm.TopicDetail, partition int32, offset int64) (time.Duration, error) {
	for {
		wanted := kmsg.NewFetchRequestTopicPartition()
		// Kafka sends one batch, however little is asked for.
		wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = partition, offset, 1
		request := kmsg.NewPtrFetchRequest()
		request.MaxBytes = 1
		request.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
		response, err := request.RequestWith(ctx, o.client.Broker(int(topic.Partitions[partition].Leader)))
		if err != nil {
			return 0, err
		}
		if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
			return 0, kerr.ErrorForCode(response.ErrorCode)
		}
		fetched, after := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Topic: topic.Topic, Partition: partition, Offset: offset, KeepControlRecords: true},
			&response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if len(fetched.Records) > 0 {
			return time.Since(fetched.Records[0].Timestamp), nil
		}
		if fetched.Err != nil || after <= offset {
			return 0, fetched.Err
		}
		offset = after // compaction has emptied the rest of the batch
	}
}
