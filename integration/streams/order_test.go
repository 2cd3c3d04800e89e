package streams_test

import (
	"fmt"
	"time"
)

func orderScenarios() []scenario {
	return []scenario{{
		name: "reinserted_in_one_millisecond",
		events: []event{
			insert(1, v("A")).at(10), remove(1).at(20), tombstone(1), insert(1, v("B")).at(30),
		},
		timeline: []string{"1 B[1,]"}, changes: []string{"1 A", "1 B"},
	}, {
		name: "positions_go_back_between_keys",
		events: []event{
			insert(1, v("A")).from(`"lsn":520,"txId":8`), insert(2, v("A")).from(`"lsn":500,"txId":7`),
			insert(3, v("A")).from(`"lsn":540,"txId":9`), insert(4, v("A")).from(`"lsn":540,"txId":9`),
		},
		timeline: []string{"1 A[1,]", "2 A[1,]", "3 A[1,]", "4 A[1,]"},
	}, {
		name:    "commit_a_year_ahead",
		events:  []event{insert(1, v("A")).at(10).when(time.Now().AddDate(1, 0, 0)), update(1, v("B")).at(20).when(time.Now())},
		changes: []string{"1 A", "1 B"},
		queries: map[string][]string{
			`SELECT v FROM psv_current.$t`:                            {"B"},
			`SELECT bool_and(bdate_from <= current_date) FROM psa.$t`: {"t"},
			`SELECT sum(future_dated) FROM (SELECT source, future_dated FROM red.stream_offsets
				UNION ALL SELECT source, future_dated FROM red.loads) f WHERE source = '$t'`: {"1"},
		},
	}, {
		name:     "late_event",
		events:   []event{insert(1, v("A")).at(1), update(1, v("C")).at(3), update(1, v("B")).at(2)},
		timeline: []string{"1 C[1,]"}, changes: []string{"1 A", "1 B", "1 C"},
	}, {
		name:     "late_event_of_a_day_between",
		events:   []event{insert(1, v("A")).at(1), update(1, v("C")).at(3).on(3), update(1, v("B")).at(2).on(2)},
		timeline: []string{"1 A[1,1]", "1 B[2,2]", "1 C[3,]"},
	}, {
		name:     "clock_set_back",
		events:   []event{insert(1, v("A")).at(1).on(5), update(1, v("B")).at(2).on(2)},
		timeline: []string{"1 B[5,]"},
	}}
}

// replayed is A, B and C, and then B, C and D. A database's positions come from place.
func replayed(name string, place func(n int) string) scenario {
	change := func(n int) event { return update(1, v(string(rune('A'+n-1)))).from(place(n)).on(n) }
	return scenario{
		name:     "replay_" + name,
		events:   []event{change(1), change(2), change(3), change(2), change(3), change(4)},
		timeline: []string{"1 A[1,1]", "1 B[2,2]", "1 C[3,3]", "1 D[4,]"}, changes: []string{"1 A", "1 B", "1 C", "1 D"}, replays: 2,
		queries: map[string][]string{`SELECT count(*) FROM psa.$t`: {"7"}},
	}
}

func replayScenarios() []scenario {
	a, b, gone := insert(1, v("A")).at(10), update(1, v("B")).at(20).on(2), remove(1).at(30).on(3)
	return []scenario{
		replayed("postgres", func(n int) string { return event{}.at(n + 8).position }),
		replayed("mysql", func(n int) string {
			return fmt.Sprintf(`"connector":"mysql","file":"bin.%06d","pos":%d,"row":%d`, 9+n/3, 900-n/3*896, n%3)
		}),
		replayed("sql_server", func(n int) string {
			return fmt.Sprintf(`"connector":"sqlserver","commit_lsn":"00000027:%08x:0007","change_lsn":"00000027:%08x:0002","event_serial_no":2`, 8+n, 20-n)
		}),
		replayed("oracle", func(n int) string {
			return fmt.Sprintf(`"connector":"oracle","txId":"0a001b00","scn":"%d","commit_scn":"%d","txSeq":%d`, 90-n, 99+n/3, n)
		}),
		{
			name:     "replay_after_a_delete",
			events:   []event{a, b, gone, tombstone(1), b, gone, tombstone(1)},
			timeline: []string{"1 A[1,1]", "1 B[2,2]"}, replays: 2,
			queries: map[string][]string{`SELECT count(*) FROM psa.$t`: {"4"}},
		}, {
			name: "replay_after_a_restart_of_the_connector",
			events: []event{
				a, b, update(1, v("C")).at(30).on(3),
				b.from(`"lsn":20,"txId":20,"sequence":"[null,\"20\"]"`), update(1, v("D")).on(4).from(`"lsn":40,"txId":40,"sequence":"[null,\"40\"]"`),
			},
			timeline: []string{"1 A[1,1]", "1 B[2,2]", "1 C[3,3]", "1 D[4,]"}, replays: 1,
		}, {
			name:     "replayed_snapshot",
			events:   []event{snapshot(1, v("A"), 5), snapshot(2, v("X"), 5), b, snapshot(1, v("A"), 5), snapshot(2, v("X"), 5), b},
			timeline: []string{"1 A[1,1]", "1 B[2,]", "2 X[1,]"}, changes: []string{"1 A", "1 B", "2 X"}, replays: 3,
		}, {
			name:     "second_snapshot",
			events:   []event{snapshot(1, v("A"), 5), snapshot(2, v("X"), 5), b, snapshot(1, v("C"), 50).on(3), snapshot(2, v("X"), 50).on(3)},
			timeline: []string{"1 A[1,1]", "1 B[2,2]", "1 C[3,]", "2 X[1,]"}, changes: []string{"1 A", "1 B", "1 C", "2 X"},
		},
	}
}

func flattenedScenarios() []scenario {
	const live, dead = `,"__deleted":"false"`, `"v":null,"__deleted":"true"`
	return []scenario{{
		name:     "flat_with_tombstones",
		events:   []event{flat(1, v("A"), 10, 1), flat(2, v("X"), 15, 1), flat(1, v("B"), 20, 2), flat(1, v("A"), 10, 1), tombstone(1)},
		timeline: []string{"1 A[1,1]", "1 B[2,yesterday]", "2 X[1,]"}, replays: 1,
	}, {
		name:     "flat_with_a_replayed_tombstone",
		events:   []event{flat(1, v("A"), 10, 1), tombstone(1), flat(1, v("B"), 30, 1), tombstone(1), flat(1, v("B"), 30, 1)},
		timeline: []string{"1 A[1,yesterday]", "1 B[today,]"},
	}, {
		name: "flat_with_deleted",
		events: []event{
			flat(1, v("A")+live, 10, 1), flat(1, dead, 20, 3), tombstone(1), flat(1, v("B")+live, 30, 5), flat(1, dead, 20, 3), tombstone(1),
		},
		timeline: []string{"1 A[1,2]", "1 B[5,]"}, replays: 1,
		queries: map[string][]string{`SELECT column_name FROM red.lineage WHERE table_name = '$t' ORDER BY 1`: {"id", "v"}},
	}, {
		name:     "flat_with_an_unchanged_value",
		events:   []event{flat(1, `"v":"big","n":1`, 10, 1), flat(1, `"v":`+unsent+`,"n":2`, 20, 2)},
		value:    "v || n",
		timeline: []string{"1 big1[1,1]", "1 big2[2,]"},
	}, {
		name:     "flat_key_change_with_an_unchanged_value",
		events:   []event{flat(2, v("big"), 10, 1), tombstone(2), flat(1, leftOut+`,"__op":"c"`, 20, 2)},
		timeline: []string{"2 big[1,yesterday]"}, rejected: []string{"the insert of a key change"},
	}, {
		name:     "flat_with_own_days",
		source:   "bdate: {column: Since}",
		events:   []event{flat(1, `"v":"A","since":"2025-01-07"`, 10, 1), tombstone(1)},
		timeline: []string{"1 A[7,yesterday]"},
	}, {
		name:     "flat_with_validity",
		source:   "valid_from: since, rename: {starts: since}, delete_when: {column: state, equals: D}",
		events:   []event{flat(1, `"v":"A","starts":"2025-01-07","state":"A"`, 10, 1), tombstone(1)},
		timeline: []string{"1 A[7,yesterday]"},
	}}
}
