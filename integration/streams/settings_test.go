package streams_test

import "fmt"

func deleteMode(mode string, want ...string) scenario {
	c := scenario{
		name: "on_delete_" + mode, table: "on_delete: " + mode,
		events:   []event{insert(1, v("A")).at(10), update(1, v("B")).at(20).on(2), remove(1).at(30).on(4), tombstone(1), insert(1, v("C")).at(40).on(7)},
		timeline: want,
	}
	if mode == "flag" {
		c.value = "v || ' ' || active"
	}
	return c
}

// dated is a row with a value and a date in January 2025.
func dated(value string, n int) string { return fmt.Sprintf(`"v":%q,"d":"2025-01-%02d"`, value, n) }

const eventDays = `SELECT id, extract(day FROM bdate), v FROM psv_current.$t ORDER BY 1, 2`

func settingScenarios() []scenario {
	onDay := func(n int) string { return fmt.Sprintf(`"id":1,"d":"2025-01-%02d"`, n) }
	// A source row of its own, with the business key id.
	row := func(op string, pk, id int, values string) event {
		return withRow(op, id, fmt.Sprintf(`"pk":%d,%s`, pk, values)).keyed(fmt.Sprintf(`"pk":%d`, pk))
	}
	return []scenario{
		deleteMode("end", "1 A[1,1]", "1 B[2,3]", "1 C[7,]"),
		deleteMode("end_inclusive", "1 A[1,1]", "1 B[2,4]", "1 C[7,]"),
		deleteMode("flag", "1 A true[1,1]", "1 B true[2,3]", "1 B false[4,6]", "1 C true[7,]"),
		deleteMode("retract", "1 A[1,1]", "1 C[7,]"),
		{
			name: "delete_when", source: "delete_when: {column: gone, equals: true}",
			events:   []event{insert(1, `"v":"A","gone":false`).at(10), update(1, `"v":"A","gone":true`).at(20).on(3)},
			timeline: []string{"1 A[1,2]"},
		}, {
			name: "balances", table: "type: 3, unique: per_day", source: "bdate: {column: d}",
			events: []event{
				insert(1, dated("A", 3)).keyed(onDay(3)).at(10).on(9), insert(1, dated("B", 2)).keyed(onDay(2)).at(20).on(9),
				insert(1, dated("C", 4)).keyed(onDay(4)).at(30).on(9), update(1, dated("B2", 2)).keyed(onDay(2)).at(40).on(10),
				remove(1).was(onDay(3)).keyed(onDay(3)).at(50).on(11), insert(1, dated("A", 3)).keyed(onDay(3)).at(10).on(9),
			},
			replays: 1, changes: []string{"1 A", "1 B", "1 B2", "1 C"}, queries: map[string][]string{eventDays: {"1|2|B2", "1|4|C"}},
		}, {
			name: "balance_deleted_without_its_day", table: "type: 3, unique: per_day", source: "bdate: {column: d}",
			events:   []event{insert(1, dated("A", 3)).at(10), remove(1).was(`"id":1,"v":null,"d":null`).at(20)},
			rejected: []string{"REPLICA IDENTITY FULL"}, queries: map[string][]string{eventDays: {"1|3|A"}},
		}, {
			name: "bookings", table: "type: 3, unique: overall", source: "bdate: {column: d}",
			events: []event{
				insert(1, dated("A", 5)).at(10).on(9), insert(2, dated("X", 20)).at(20).on(9),
				update(1, dated("A", 3)).at(30).on(10), remove(2).was(`"id":2,"v":null,"d":null`).at(40).on(10),
			},
			queries: map[string][]string{eventDays: {"1|3|A"}},
		}, {
			name: "events_on_their_commit_day", table: "type: 3, unique: per_day",
			events:  []event{insert(1, v("A")).at(10), update(1, v("B")).at(20).on(2), update(1, v("C")).at(30).on(2)},
			queries: map[string][]string{eventDays: {"1|1|A", "1|2|C"}},
		}, {
			name: "unchanged_value_of_another_day", table: "type: 3, unique: per_day",
			events:   []event{insert(1, v("A")).at(10), update(1, leftOut).at(20).on(2)},
			rejected: []string{"leaves out the unchanged v"}, queries: map[string][]string{eventDays: {"1|1|A"}},
		}, {
			name: "own_days", source: "bdate: {column: d}",
			events:   []event{insert(1, dated("A", 3)).at(10).on(9), update(1, dated("B", 6)).at(20).on(9), remove(1).at(30).on(12)},
			timeline: []string{"1 A[3,5]", "1 B[6,11]"},
		}, {
			name: "periods_of_the_source", source: "bdate: {column: d}, identity: [pk], ignore: [pk]",
			events: []event{
				row("c", 7, 1, dated("A", 1)).at(10).on(20), row("c", 8, 1, dated("B", 10)).at(20).on(20),
				row("u", 7, 1, dated("A2", 1)).was(`"id":1,"pk":7,` + dated("A", 1)).at(30).on(21),
			},
			timeline: []string{"1 A2[1,9]", "1 B[10,]"},
		}, {
			name: "row_moves_to_another_key", source: "identity: [pk]",
			events: []event{
				row("c", 7, 1, v("A")).at(10), row("u", 7, 2, v("A")).was(`"id":1,"pk":7,"v":"A"`).at(20).on(3),
				remove(2).keyed(`"pk":7`).was(`"id":2,"pk":7,"v":"A"`).at(30).on(5),
			},
			timeline: []string{"1 A[1,2]", "2 A[3,4]"},
		}, {
			name: "delete_without_the_business_key", source: "identity: [pk]",
			events:   []event{row("c", 7, 1, v("A")).at(10), remove(1).keyed(`"pk":7`).was(`"id":0,"pk":7,"v":null`).at(20).on(3)},
			timeline: []string{"1 A[1,]"}, rejected: []string{"REPLICA IDENTITY FULL"},
		}, {
			name: "validity", source: "valid_from: d, valid_to: until",
			events: []event{
				insert(1, dated("A", 2)+`,"until":null`).at(10).on(20), update(1, dated("B", 5)+`,"until":"2025-01-08"`).at(20).on(21),
				update(1, dated("C", 9)+`,"until":"2025-01-03"`).at(30).on(22),
			},
			timeline: []string{"1 A[2,4]", "1 B[5,8]"}, rejected: []string{"before it starts"},
		},
	}
}
