package streams_test

import (
	"net"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestUnreachableBrokers(t *testing.T) {
	s := newSite(t, shopConfig)
	address := s.cluster.ListenAddrs()[0]
	s.cluster.Close()
	says := []string{"cannot reach Kafka", address, "kafka: {brokers:"}
	s.Fail(1, says, "run")
	s.Fail(1, says, "load", "s", s.Write("e.jsonl", lines(insert(1, v("A")))))
}

func TestBrokerRestarts(t *testing.T) {
	data := kfake.DataDir(t.TempDir())
	s := newSite(t, shopConfig, data)
	s.send("t", insert(1, v("A")))
	run := s.Start("run")
	s.settle(run)

	_, port, err := net.SplitHostPort(s.cluster.ListenAddrs()[0])
	s.must(err)
	number, err := strconv.Atoi(port)
	s.must(err)
	s.cluster.Close()
	run.AwaitLog("trying again")
	s.startCluster(data, kfake.Ports(number))
	s.send("t", update(1, v("B")))
	s.settle(run)
	s.Expect(changes("t", "v"), "1 A", "1 B")

	s.cluster.Close()
	run.Stop()
}

// silence makes the broker leave requests unanswered, and tells when the first has come.
func (s *site) silence(keys ...kmsg.Key) <-chan struct{} {
	asked := make(chan struct{}, 1)
	for _, key := range keys {
		s.cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			s.cluster.KeepControl()
			select {
			case asked <- struct{}{}:
			default:
			}
			return nil, nil, true
		})
	}
	return asked
}

func TestStopWhileStarting(t *testing.T) {
	s := newSite(t, shopConfig)
	asked := s.silence(kmsg.Metadata)
	run := s.Start("run")
	<-asked
	run.Stop()
}

func TestStopWhileTheBrokerHangs(t *testing.T) {
	s := newSite(t, shopConfig)
	s.send("t", insert(1, v("A")))
	run := s.Start("run")
	s.settle(run)
	fault := s.holdBack(0)
	s.send("t", update(1, v("B")))
	asked := s.silence(kmsg.Produce)
	s.silence(kmsg.LeaveGroup)
	fault.Remove()
	<-asked
	run.Stop()
}
