package faults_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// scenario is work that can be done again and again on one site.
type scenario struct {
	name   string
	source source
	// services has the flags of each `run`.
	services [][]string
	// padding is the width of a column that only makes files large.
	padding int
	// prepare, if set, comes before any process starts.
	prepare func(*site)
	// play does a round. Faults hit what it does in site.during.
	play func(*site)
	// routine, if set, is work whose steps another scenario covers.
	routine func(*site)
	// confirm, if set, checks that the scenario takes the path that it is meant to.
	confirm func(*site)
	// always matches the faults that are part of every sample.
	always string
}

var (
	oneProcess = [][]string{nil}
	twoHalves  = [][]string{{"--only", "workers"}, {"--only", "sources"}}
)

var scenarios = []scenario{
	{
		name: "stream", source: stream, services: oneProcess, play: deliver,
		always: `^lost answer at \w+: (COMMIT|Produce)|^disk full at \w+: (COPY|COMMIT)|^frozen at \w+: (end of the data|COMMIT|Produce)`,
	},
	{
		name: "dropped file", source: droppedFiles, services: oneProcess, play: deliverWhole, confirm: stagesUnchanged(true),
		always: `^lost answer at \w+: COMMIT`,
	},
	{name: "dropped file, unchanged lines", source: droppedFiles, services: oneProcess, play: deliver, confirm: stagesUnchanged(false)},
	{name: "load alone", source: loadedFiles, play: deliverWhole, confirm: stagesUnchanged(true)},
	{
		name: "load beside a worker, unchanged lines", source: loadedFiles, services: oneProcess, play: deliver, confirm: stagesUnchanged(false),
		always: `^(lost answer|killed \w+) at \w+: COMMIT after SELECT table_name|^frozen at \w+: Produce`,
	},
	{name: "hand-over", source: stream, services: oneProcess, play: handOver, routine: stream.deliver},
	{name: "scale", source: stream, services: oneProcess, play: scale, routine: stream.deliver},
	{name: "scale after the router died", source: stream, services: twoHalves, play: scaleAfterRouterDied, routine: stream.deliver},
}

func deliver(s *site) { s.during("delivering", func() { s.source.deliver(s) }) }

// deliverWhole takes away what would let a load pass over unchanged lines.
func deliverWhole(s *site) {
	s.must(os.RemoveAll(filepath.Join(s.Dir, ".redstream", "lines")))
	deliver(s)
}

// stagesUnchanged checks whether the next load sends the workers a row that has never changed.
func stagesUnchanged(want bool) func(*site) {
	return func(s *site) {
		topic, from, count := s.stagingTopic(), map[int32]kgo.Offset{}, int64(0)
		for _, p := range s.cluster.PartitionInfos(topic) {
			from[p.Partition], count = kgo.NewOffset().At(p.HighWatermark), count-p.HighWatermark
		}
		s.round()
		for _, p := range s.cluster.PartitionInfos(topic) {
			count += p.HighWatermark
		}
		consumer := s.newClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: from}))
		var staged []*kgo.Record
		for int64(len(staged)) < count {
			fetches := consumer.PollFetches(s.T.Context())
			s.must(fetches.Err())
			staged = append(staged, fetches.Records()...)
		}
		if got := slices.ContainsFunc(staged, func(r *kgo.Record) bool { return bytes.Contains(r.Value, []byte(constant)) }); got != want {
			s.T.Fatalf("an unchanged row was staged: %t, want %t", got, want)
		}
	}
}

// handOver has a new process join, and then the old one leave, both with events under way.
func handOver(s *site) {
	s.during("joining", func() {
		s.serve()
		s.sendBatch()
		s.awaitServices()
		s.awaitGroup()
		stream.deliver(s)
	})
	s.during("leaving", func() {
		s.sendBatch()
		s.retire(s.services[0])
		s.awaitGroup()
		stream.deliver(s)
	})
}

func (s *site) addPartition() {
	s.partitions++
	s.insist("scale", strconv.Itoa(s.partitions))
}

// spread delivers events until the domain has moved to all partitions.
func (s *site) spread() {
	// The first may meet events that are sent again, and the router may not know of the partition yet.
	for range 3 {
		if stream.deliver(s); s.Query(`SELECT partitions FROM red.domains`)[0] == strconv.Itoa(s.partitions) {
			s.awaitGroup()
			return
		}
	}
	s.T.Fatalf("the domain does not move to %d partitions", s.partitions)
}

func scale(s *site) {
	s.during("scaling", func() {
		s.sendBatch()
		s.addPartition()
		s.spread()
	})
}

// hitRouter has a fault hit the router when it first produces a new batch, and takes it out of service.
func (s *site) hitRouter(k kind) {
	at := slices.IndexFunc(s.services, func(n *node) bool { return slices.Contains(n.args, "sources") })
	router := s.services[at]
	s.services = slices.Delete(s.services, at, at+1)
	s.during("routing", func() {
		s.trap.arm(fault{kind: k, step: "routing" + phaseEnd + "Produce"})
		s.sendBatch()
		s.until(func() error {
			if _, ended := router.Status(); !ended && !router.frozen.Load() {
				return errors.New("the router does not produce")
			}
			return nil
		})
	})
}

// scaleAfterRouterDied scales while the workers have events that will be sent again.
func scaleAfterRouterDied(s *site) {
	before := s.Query(`SELECT count(*) FROM psa.t`)[0]
	s.hitRouter(killedAfter)
	if s.awaitFlushed(); s.Query(`SELECT count(*) FROM psa.t`)[0] == before {
		s.T.Fatal("the router's last events did not reach the workers")
	}
	s.addPartition()
	s.during("recovering", func() {
		s.serve("--only", "sources")
		s.spread()
	})
}

// The zombie's events arrive in partitions that no longer have their keys.
func TestScaleWhileTheRouterIsFrozen(t *testing.T) {
	t.Parallel()
	c := scenario{source: stream, services: twoHalves, play: func(s *site) {
		s.hitRouter(frozen)
		s.addPartition()
		s.serve("--only", "sources")
		s.spread()
	}}
	onSite(t, "site", c, (*site).round)
}

func (s *site) awaitEmpty(folder string) {
	s.T.Helper()
	s.until(func() error {
		if left := s.Files(folder); len(left) > 0 {
			return fmt.Errorf("%s still has %q", folder, left)
		}
		return nil
	})
}
