package streams_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"
)

// feeder delivers events, and returns the command that historises them.
type feeder func(events ...event) []string

// bothWays runs a test with events on the topic t, and with events in files.
func bothWays(t *testing.T, config string, test func(s *site, feed feeder)) {
	t.Parallel()
	t.Run("topic", func(t *testing.T) {
		s := newSite(t, config)
		s.createTopic("t")
		test(s, func(events ...event) []string {
			all := records("t", events)
			for _, r := range all {
				r.Timestamp = time.Now().Add(-10 * time.Second) // so that no snapshot waits for stragglers
			}
			s.must(s.producer.ProduceSync(t.Context(), all...).FirstErr())
			return []string{"run", "--once"}
		})
	})
	t.Run("files", func(t *testing.T) {
		s, files := newSite(t, config), 0
		test(s, func(events ...event) []string {
			files++
			return []string{"load", "s", s.Write(fmt.Sprintf("%d.jsonl", files), lines(events...))}
		})
	})
}

// held runs a command that must be held, and returns the load that it asks about.
func (s *site) held(command []string, says ...string) string {
	s.T.Helper()
	message := s.Fail(1, says, command...).Stderr
	found := regexp.MustCompile("`redstream confirm (\\d+)`").FindStringSubmatch(message)
	if found == nil {
		s.T.Fatalf("no way out in: %s", message)
	}
	return found[1]
}

// wholeSnapshot has the keys, with the value A, over two partitions.
func wholeSnapshot(lsn, onDay int, keys ...int) (rows []event) {
	for i, id := range keys {
		row := snapshot(id, v("A"), lsn).on(onDay).in(int32(id / 3 % 2))
		if i == len(keys)-1 {
			row = row.from(fmt.Sprintf(`"lsn":%d,"snapshot":"last"`, lsn))
		}
		rows = append(rows, row)
	}
	return rows
}

const fullSnapshots = `
tables: {t: {key: [id], columns: {id: integer, v: varchar(3)}}}
sources: {s: {table: t, debezium: {topic: t, snapshots: full}}}`

var (
	allThree   = []string{"1 A[1,]", "2 A[1,]", "3 A[1,]"}
	withoutTwo = []string{"1 A[1,]", "2 A[1,2]", "3 A[1,]"}
)

func TestMissingKeysAreHeldUntilConfirmed(t *testing.T) {
	bothWays(t, shopConfig, func(s *site, feed feeder) {
		s.Run(feed(wholeSnapshot(5, 1, 1, 2, 3, 4)...)...)
		second := feed(wholeSnapshot(50, 3, 1, 3)...)
		load := s.held(second, "lacks 2 of the keys of t")
		s.Expect(`SELECT count(*) FROM psa.t`, "4")
		s.Try(feed(update(4, v("B")).at(60).on(4).in(1))...)
		s.held(second)
		s.Expect(`SELECT load_id, rows_read FROM red.loads WHERE status = 'held'`, load+"|2")

		s.Run("confirm", load)
		s.Fail(2, []string{"waits for no answer"}, "confirm", load)
		s.DropState()
		s.Run(feed(slices.Concat(wholeSnapshot(5, 1, 1, 2, 3, 4), wholeSnapshot(50, 3, 1, 3))...)...)
		s.Expect(timeline("t", "v"), "1 A[1,]", "2 A[1,2]", "3 A[1,]", "4 A[1,3]", "4 B[4,]")
	})
}

func TestMissingKeysStayIfDismissed(t *testing.T) {
	bothWays(t, shopConfig, func(s *site, feed feeder) {
		s.Run("dismiss", s.held(feed(slices.Concat(wholeSnapshot(5, 1, 1, 2, 3), wholeSnapshot(50, 3, 1, 3))...)))
		s.Run(feed(wholeSnapshot(50, 3, 1, 3)...)...)
		s.Expect(timeline("t", "v"), allThree...)
	})
}

func TestForceConfirmsASnapshot(t *testing.T) {
	s := newSite(t, shopConfig)
	s.Run("load", "s", s.Write("1.jsonl", lines(wholeSnapshot(5, 1, 1, 2, 3)...)))
	s.held([]string{"load", "s", s.Write("2.jsonl", lines(wholeSnapshot(50, 3, 1, 3)...))})
	s.Run("load", "s", "2.jsonl", "--force")
	s.Expect(timeline("t", "v"), withoutTwo...)
	s.Run("run", "--once")
}

func TestFullSnapshotsNeedNoAnswer(t *testing.T) {
	bothWays(t, fullSnapshots, func(s *site, feed feeder) {
		old := []event{insert(1, v("A")).at(1), insert(2, v("A")).at(2), insert(3, v("A")).at(3).in(1)}
		interrupted := snapshot(1, v("A"), 40).on(2)
		incremental := withRow("r", 1, v("A")).from(`"snapshot":"incremental"`).on(2)
		s.Run(feed(append(old, interrupted, incremental)...)...)
		s.Expect(timeline("t", "v"), allThree...)
		// The insert committed after the snapshot took its place, but before it read the clock.
		racing := insert(6, v("N")).at(55).when(day(3).Add(-time.Millisecond))
		s.Run(feed(append(wholeSnapshot(50, 3, 1, 3), racing)...)...)
		s.Run(feed(old...)...)
		s.Expect(timeline("t", "v"), append(withoutTwo, "6 N[3,]")...)
	})
}

func TestPartialSnapshotsEndNothing(t *testing.T) {
	bothWays(t, `sources: {s: {table: t, debezium: {topic: t}, snapshots: partial}}`, func(s *site, feed feeder) {
		s.Run(feed(slices.Concat(wholeSnapshot(5, 1, 1, 2, 3), wholeSnapshot(50, 3, 1, 3))...)...)
		s.Expect(timeline("t", "v"), allThree...)
	})
}

func TestRejectedSnapshotRowIsNoDelete(t *testing.T) {
	bothWays(t, fullSnapshots, func(s *site, feed feeder) {
		s.Run(feed(wholeSnapshot(5, 1, 1, 2, 3)...)...)
		s.Run(feed(append(wholeSnapshot(50, 3, 3), snapshot(1, v("too long"), 50).on(3))...)...)
		s.Expect(timeline("t", "v"), withoutTwo...)
		keyless := snapshot(1, v("A"), 60).on(4)
		keyless.after = `"id":"one","v":"A"`
		s.Run(feed(append(wholeSnapshot(60, 4, 3), keyless)...)...)
		s.Run(feed(append(wholeSnapshot(70, 5, 3), event{bare: true, value: "[1]"})...)...)
		s.Expect(timeline("t", "v"), withoutTwo...)
	})
}

func TestFirstSnapshotAboveOldFiles(t *testing.T) {
	bothWays(t, `
tables: {t: {key: [id], columns: {id: integer}}}
sources: {old: {table: t, file: {match: "*.csv"}}, s: {table: t, debezium: {topic: t}}}`, func(s *site, feed feeder) {
		s.LoadDay("old", 1, "id,v / 1,A / 2,A / 3,A")
		s.Run("confirm", s.held(feed(wholeSnapshot(50, 3, 1, 3)...), "lacks 1 of"))
		s.Expect(timeline("t", "v"), withoutTwo...)
	})
}

func TestSnapshotWaitsForAPartitionThatLags(t *testing.T) {
	s := newSite(t, fullSnapshots)
	s.send("t", insert(1, v("A")).at(1), insert(2, v("A")).at(2), insert(3, v("A")).at(3).in(1))
	s.Run("run", "--once")
	s.send("t", wholeSnapshot(50, 3, 1, 3)...)
	fault := s.holdBack(0)
	run := s.Start("run")
	run.Await(`SELECT done FROM red.cuts`, "f")
	s.send("t", insert(4, v("N")).at(60).on(4).in(1))
	run.Await(`SELECT count(*) FROM psv_current.t`, "4")
	fault.Remove()
	s.settle(run)
	s.Expect(timeline("t", "v"), append(withoutTwo, "4 N[4,]")...)
	s.Expect(`SELECT count(*) FROM psa.t WHERE id = 1`, "1")
}
