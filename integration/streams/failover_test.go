package streams_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func TestFailoverIsHeldUntilConfirmed(t *testing.T) {
	bothWays(t, shopConfig, func(s *site, feed feeder) {
		old := []event{insert(1, v("A")).at(100), insert(3, v("X")).at(105).in(1), update(1, v("B")).at(110).on(2)}
		s.Run(feed(old...)...)
		// The first has the very position of an old event.
		fresh := []event{update(1, v("C")).at(100).on(4), update(3, v("Y")).at(101).on(5).in(1), update(1, v("D")).at(200).on(6)}
		command := feed(fresh...)
		load := s.held(command, "positions go back", "failover")
		s.held(command, "`redstream confirm "+load+"`")
		s.Expect(changes("t", "v"), "1 A", "1 B", "3 X")

		s.Run("confirm", load)
		s.Run(command...)
		s.Run(feed(append(old, fresh...)...)...)
		second := feed(update(1, v("E")).at(7).on(8))
		s.Run("confirm", s.held(second))
		s.DropState()
		s.Run(second...)
		s.Expect(timeline("t", "v"), "1 A[1,1]", "1 B[2,3]", "1 C[4,5]", "1 D[6,7]", "1 E[8,]", "3 X[1,4]", "3 Y[5,]")
		s.Expect(`SELECT red_event FROM psa.t WHERE id = 1 AND red_event IS NOT NULL ORDER BY v`,
			"99.100.1@100", "109.110.1@110", "#1/99.100.1@100", "#1/199.200.1@200", "#2/6.7.1@7")
	})
}

func TestDismissedEventsAreLate(t *testing.T) {
	bothWays(t, shopConfig, func(s *site, feed feeder) {
		command := feed(insert(1, v("A")).at(1), update(1, v("C")).at(3).on(2), update(1, v("B")).at(2).on(3))
		s.Run("dismiss", s.held(command))
		s.Run(command...)
		s.Expect(timeline("t", "v"), "1 A[1,1]", "1 C[2,]")
		s.Expect(changes("t", "v"), "1 A", "1 B", "1 C")
	})
}

func TestWithoutCommitOrderOnlyOneKeyShowsAReset(t *testing.T) {
	bothWays(t, shopConfig, func(s *site, feed feeder) {
		at := func(lsn int) string { return fmt.Sprintf(`"lsn":%d`, lsn) }
		s.Run(feed(insert(1, v("A")).from(at(520)), insert(2, v("A")).from(at(500)).on(2))...)
		command := feed(update(1, v("B")).from(at(30)).on(3))
		s.Run("confirm", s.held(command))
		s.Run(command...)
		s.Expect(timeline("t", "v"), "1 A[1,2]", "1 B[3,]", "2 A[2,]")
	})
}

func TestOthersGoOnPastAFailover(t *testing.T) {
	s := newSite(t, `sources: {s: {table: t, debezium: {topic: t}}, other: {table: u, debezium: {topic: u}}}`)
	s.send("t", insert(1, v("A")).at(100), update(1, v("B")).at(5).on(3))
	s.createTopic("u")
	run := s.Start("run")
	run.AwaitLog("positions go back")
	s.send("u", insert(1, v("X")).at(10))
	run.Await(timeline("u", "v"), "1 X[1,]")
	run.Await(timeline("t", "v"), "1 A[1,]")
	s.Run("confirm", s.Query(`SELECT load_id FROM red.loads WHERE status = 'held'`)[0])
	run.Await(timeline("t", "v"), "1 A[1,2]", "1 B[3,]")
}

func TestPartitionsAddedUnderTraffic(t *testing.T) {
	s := newSite(t, shopConfig)
	row := func(doc string, n int) string { return fmt.Sprintf(`"v":%s,"n":%d`, doc, n) }
	s.send("t", insert(1, row(`"big"`, 1)).at(10).in(2), insert(2, row(`"A"`, 1)).at(11).in(2))
	run := s.Start("run")
	s.settle(run)
	run.Stop()

	fault := s.holdBack(2)
	s.send("t", update(1, row(`"bigger"`, 2)).at(20).on(2).in(2), update(2, row(`"B"`, 2)).at(21).on(2).in(2),
		insert(3, row(`"new"`, 1)).at(22).on(2).in(2), insert(4, row(`"X"`, 1)).at(23).on(2).in(1))
	run = s.Start("run")
	run.Await(`SELECT count(*) FROM psv_current.t`, "3")
	_, err := kadm.NewClient(s.producer).CreatePartitions(t.Context(), 1, "t")
	s.must(err)
	s.producer = s.newProducer()
	s.send("t", update(2, row(`"C"`, 3)).at(30).on(3).in(3), update(1, row(unsent, 3)).at(31).on(3).in(3), update(3, row(unsent, 2)).at(32).on(3).in(3))
	run.Await(`SELECT v FROM psv_current.t WHERE id = 2`, "C")
	fault.Remove()
	s.settle(run)
	s.Expect(`SELECT reason FROM red.rejected UNION ALL SELECT reason FROM red.loads`)
	s.Expect(timeline("t", "v || n"), "1 big1[1,1]", "1 bigger2[2,2]", "1 bigger3[3,]",
		"2 A1[1,1]", "2 B2[2,2]", "2 C3[3,]", "3 new1[2,2]", "3 new2[3,]", "4 X1[2,]")
}
