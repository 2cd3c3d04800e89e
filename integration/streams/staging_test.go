package streams_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// useBrokers moves the site to a cluster whose defaults would lose records.
func (s *site) useBrokers(count int) {
	var err error
	s.cluster, err = kfake.NewCluster(kfake.NumBrokers(count), kfake.BrokerConfigs(map[string]string{"log.retention.bytes": "1000000", "log.retention.ms": "600000"}))
	s.must(err)
	s.T.Cleanup(s.cluster.Close)
	s.producer = s.newProducer()
	s.configure(shopConfig)
}

func (s *site) expectStaging(replicas, inSync, days int) {
	s.T.Helper()
	topic, admin := s.stagingTopic(), kadm.NewClient(s.newProducer())
	topics, err := admin.ListTopics(s.T.Context(), topic)
	s.must(err)
	described, err := admin.DescribeTopicConfigs(s.T.Context(), topic)
	s.must(err)
	has := map[string]string{}
	for _, setting := range described[0].Configs {
		has[setting.Key] = setting.MaybeValue()
	}
	got := fmt.Sprintln(topics[topic].Partitions.NumReplicas(), has["min.insync.replicas"], has["retention.ms"], has["retention.bytes"])
	if want := fmt.Sprintln(replicas, inSync, int64(days)*86_400_000, -1); got != want {
		s.T.Fatalf("replicas, in sync, retention in ms and in bytes are %snot %s", got, want)
	}
}

func TestStagingDefaults(t *testing.T) {
	for brokers, want := range map[int][2]int{1: {1, 1}, 2: {2, 1}, 4: {3, 2}} {
		t.Run(fmt.Sprint(brokers, " brokers"), func(t *testing.T) {
			s := newSite(t, shopConfig)
			s.useBrokers(brokers)
			s.Run("run", "--once", "--only", "sources")
			s.expectStaging(want[0], want[1], 7)
		})
	}
}

func TestStagingSettingsChange(t *testing.T) {
	s := newSite(t, shopConfig)
	s.useBrokers(3)
	runWith := func(fields string, says ...string) string {
		s.configureKafka(fields)
		return s.Fail(0, says, "run", "--once", "--only", "sources").Stderr
	}
	s.configureKafka("replication: 4")
	s.refused(1, "`kafka.replication`", "3 brokers")
	if log := runWith("replication: 2, retention_days: 30"); strings.Contains(log, "staging topic") {
		t.Fatal(log)
	}
	s.expectStaging(2, 1, 30)
	runWith("", "kafka-reassign-partitions")
	s.expectStaging(2, 1, 30)
	runWith("replication: 3, retention_days: 14", "kafka-reassign-partitions", "changed the staging topic's retention")
	s.expectStaging(2, 1, 14)

	s.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.IncrementalAlterConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	runWith("retention_days: 1", "`kafka.retention_days` was not applied")
	s.expectStaging(2, 1, 14)
}
