package streams_test

import (
	"fmt"
	"testing"
)

// truncate goes to a partition of its own.
func truncate() event { return event{op: "t", committed: day(2), partition: 1} }

func truncateScenarios() []scenario {
	one, two, emptied, again := insert(1, v("A")).at(10), insert(2, v("B")).at(11), truncate().at(20), insert(2, v("C")).at(30).on(3)
	want, kept := []string{"1 A[1,1]", "2 B[1,1]", "2 C[3,]"}, []string{"1 A", "2 B", "2 C"}
	unplaced := func(e event) event { return e.from("") }
	onDay := func(n int) string { return fmt.Sprintf(`"id":1,"d":"2025-01-%02d"`, n) }
	period := func(value string, n int) event { return insert(1, dated(value, n)).keyed(onDay(n)) }
	return []scenario{
		{name: "truncate", events: []event{one, two, emptied, again}, timeline: want, changes: kept},
		{name: "truncate_first", events: []event{emptied, one, two, again}, timeline: want, changes: kept},
		{name: "truncate_last", events: []event{one, two, again, emptied}, timeline: want, changes: kept},
		{name: "truncate_replayed", events: []event{one, two, emptied, again, two, emptied}, timeline: want, changes: kept, replays: 1},
		{name: "truncate_first_without_positions", events: []event{truncate(), unplaced(one), unplaced(two), unplaced(again)}, timeline: want},
		{name: "truncate_last_without_positions", events: []event{unplaced(one), unplaced(two), unplaced(again), truncate()}, timeline: want},
		{
			name:     "truncate_and_reload_on_one_day",
			events:   []event{one, two, insert(2, v("B")).at(30).on(2), emptied},
			timeline: []string{"1 A[1,1]", "2 B[1,]"},
		}, {
			name:     "truncate_twice",
			events:   []event{truncate().at(40).on(5), one, again, emptied, two, insert(1, v("D")).at(50).on(7)},
			timeline: []string{"1 A[1,1]", "1 D[7,]", "2 B[1,1]", "2 C[3,4]"},
		}, {
			name:     "truncate_overtakes_a_snapshot",
			events:   []event{one, truncate().at(20).on(4), snapshot(1, v("A"), 15).on(2), snapshot(2, v("B"), 15).on(2)},
			timeline: []string{"1 A[1,3]", "2 B[2,3]"},
		}, {
			name:     "snapshot_overtakes_a_truncate",
			events:   []event{one, two, snapshot(1, v("A"), 50).on(4), emptied, one},
			timeline: []string{"1 A[1,1]", "1 A[4,]", "2 B[1,1]"}, replays: 1,
		}, {
			name: "truncate_flagged", table: "on_delete: flag", value: "v || active",
			events:   []event{one, emptied, two},
			timeline: []string{"1 Atrue[1,1]", "1 Afalse[2,]", "2 Btrue[1,1]", "2 Bfalse[2,]"},
		}, {
			name: "truncate_balances", table: "type: 3, unique: per_day", source: "bdate: {column: d}",
			events:  []event{period("A", 3).at(10), period("C", 4).at(30).on(3), emptied, period("B", 4).at(11), period("X", 9).at(12)},
			queries: map[string][]string{eventDays: {"1|4|C"}},
		}, {
			name: "truncate_bookings", table: "type: 3, unique: overall", source: "bdate: {column: d}",
			events:  []event{insert(1, dated("A", 5)).at(10), insert(3, dated("C", 1)).at(30).on(3), emptied, insert(2, dated("B", 9)).at(11)},
			queries: map[string][]string{eventDays: {"3|1|C"}},
		}, {
			name: "truncate_periods_of_the_source", source: "bdate: {column: d}",
			events:   []event{period("A", 1).at(10).on(20), period("B", 5).at(11).on(20), truncate().at(20).on(21), period("C", 3).at(30).on(22), period("X", 25).at(12).on(20)},
			timeline: []string{"1 C[3,4]"},
		},
	}
}

func TestTruncateOfOneTableAboveFiles(t *testing.T) {
	s := newSite(t, `
tables: {a: {key: [id], columns: {id: integer}}}
sources: {old: {table: a, file: {match: "*.csv"}}, s: {debezium: {topic: "db.{table}"}}}`)
	s.LoadDay("old", 1, "id,v / 1,A / 2,B")
	s.send("db.b", insert(1, v("X")).at(10))
	s.send("db.a", truncate().at(20).on(3))
	s.send("db.empty", truncate().at(21).on(3))
	s.Run("run", "--once")
	s.Expect(timeline("a", "v"), "1 A[1,2]", "2 B[1,2]")
	s.Expect(timeline("b", "v"), "1 X[1,]")
	s.Expect(`SELECT table_name, status, rows_closed FROM red.loads WHERE source = 's'`, "a|loaded|2")
	s.Run("load", "s", s.Write("1.jsonl", lines(truncate().at(30).on(5).of("b"), truncate().at(31).on(5).of("c"))))
	s.Run("load", "s", s.Write("2.jsonl", lines(insert(1, v("Y")).at(15).of("c"), insert(2, v("Z")).at(16).of("b"))))
	s.Expect(timeline("b", "v"), "1 X[1,4]", "2 Z[1,4]")
	s.Expect(timeline("c", "v"), "1 Y[1,4]")
}

func TestTruncateInAFileWithoutTimesGoesByLine(t *testing.T) {
	s := newSite(t, shopConfig)
	const row, emptied = `{"op":"c","after":{"id":%d,"v":"A"}}` + "\n", `{"op":"t"}` + "\n"
	s.Run("load", "s", s.Write("1.jsonl", fmt.Sprintf(row+row, 1, 4)), "--bdate", "2025-01-01")
	s.Run("load", "s", s.Write("2.jsonl", fmt.Sprintf(row+emptied+row+row, 2, 3, 4)), "--bdate", "2025-01-03")
	s.Expect(timeline("t", "v"), "1 A[1,2]", "3 A[3,]", "4 A[1,]")
}

func TestKillDuringATruncate(t *testing.T) {
	s := newSite(t, shopConfig)
	s.send("t", insert(1, v("A")).at(10), insert(2, v("B")).at(11))
	s.Run("run", "--once")
	s.send("t", truncate().at(20))
	// Without workers its load cannot end.
	run := s.Start("run", "--only", "sources")
	run.Await(`SELECT status FROM red.loads`, "running")
	run.Kill()
	s.Run("run", "--once")
	// As if it had been killed just after its load.
	s.exec(`UPDATE red.cuts SET done = false`)
	s.DropState()
	s.Run("run", "--once")
	s.Expect(timeline("t", "v"), "1 A[1,1]", "2 B[1,1]")
	s.Expect(`SELECT count(*) FILTER (WHERE status = 'loaded'), (SELECT count(*) FROM red.statements) FROM red.loads`, "1|2")
}
