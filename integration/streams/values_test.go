package streams_test

import "fmt"

// toasted is a large value that an update leaves alone, and the next sets to null.
func toasted(name, field, big, placeholder, want string) scenario {
	fields := []string{"n int32", field}
	return scenario{
		name: "toast_" + name,
		events: []event{
			insert(1, `"n":1,"doc":`+big).at(10).typed(fields...),
			update(1, `"n":2,"doc":`+placeholder).at(20).on(2).typed(fields...),
			update(1, `"n":2,"doc":null`).at(30).on(3).typed(fields...),
		},
		value:    "n || ':' || coalesce(doc::text, 'null')",
		timeline: []string{"1 1:" + want + "[1,1]", "1 2:" + want + "[2,2]", "1 2:null[3,]"},
		changes:  []string{"1 1:" + want, "1 2:" + want, "1 2:null"},
		queries:  map[string][]string{`SELECT DISTINCT pg_typeof(doc) FROM psa.$t`: {name}},
	}
}

func valueScenarios() []scenario {
	edges := []string{"infinity", "-infinity", "0001-01-01", "9999-12-31"}
	edgeQueries := map[string][]string{`SELECT d, replace(ts::text, ' 00:00:00', '') FROM psa.$t ORDER BY id`: nil}
	var texts, numbers []event
	for i, edge := range edges {
		texts = append(texts, insert(i+1, fmt.Sprintf(`"d":%[1]q,"ts":%[1]q`, edge)).at(i+1))
		for query := range edgeQueries {
			edgeQueries[query] = append(edgeQueries[query], edge+"|"+edge)
		}
	}
	for i, row := range []string{
		`"d":-2147472692,"ts":9223372036825200000`, `"d":-2147472691,"ts":-9223372036832400000`,
		`"d":-719162,"ts":-62135596800000000`, `"d":2932896,"ts":253402214400000000`,
	} {
		numbers = append(numbers, insert(i+1, row).at(i+1).typed("d int32 io.debezium.time.Date", "ts int64 io.debezium.time.MicroTimestamp"))
	}
	return []scenario{
		toasted("text", "doc string", `"big"`, unsent, "big"),
		toasted("jsonb", "doc string io.debezium.data.Json", `"[\"big\"]"`, unsent, `["big"]`),
		toasted("bytea", "doc bytes", `"Ymln"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, `\x626967`),
		{
			name:     "toast_without_a_past",
			events:   []event{insert(2, v("X")).at(5), update(1, `"v":`+unsent).at(10)},
			timeline: []string{"2 X[1,]"}, rejected: []string{"leaves out the unchanged v"},
		}, {
			name: "toast_after_a_rejected_insert",
			events: []event{
				insert(1, v("old")).at(10), remove(1).at(20).on(2), insert(1, `"v":"a\u0000b"`).at(30).on(3), update(1, leftOut).at(40).on(4),
			},
			timeline: []string{"1 old[1,1]"}, rejected: []string{`column "v"`, "leaves out the unchanged v"},
		}, {
			name: "toast_of_a_row_marked_deleted", source: "delete_when: {column: gone, equals: true}",
			events: []event{
				insert(1, v("big")+`,"gone":false`).at(10), update(1, leftOut+`,"gone":true`).at(20).on(2), update(1, leftOut+`,"gone":false`).at(30).on(4),
			},
			timeline: []string{"1 big[1,1]", "1 big[4,]"},
		}, {
			name:     "nul",
			events:   []event{insert(1, `"v":"a\u0000b"`).at(10), insert(2, v("X")).at(20)},
			timeline: []string{"2 X[1,]"}, rejected: []string{`column "v"`},
			queries: map[string][]string{`SELECT key, strpos(raw, '"a\u0000b"') > 0 FROM red.rejected WHERE source = '$t'`: {"1|t"}},
		}, {
			name:     "unreadable_messages",
			events:   []event{{bare: true, value: `[1]`}, insert(1, v("A")).at(10), {op: "x", committed: day(2)}, update(1, v("B")).at(30).on(3)},
			timeline: []string{"1 A[1,2]", "1 B[3,]"}, rejected: []string{"", `field "op"`},
		}, {
			name: "edges_as_text", table: "columns: {d: date, ts: timestamp}",
			events:   append(texts, insert(5, `"d":"0000-00-00","ts":null`).at(5), insert(6, `"d":null,"ts":"0000-00-00"`).at(6)),
			rejected: []string{`"d"`, `"ts"`}, queries: edgeQueries,
		}, {
			name: "edges_as_numbers", events: numbers, queries: edgeQueries,
		}, {
			name: "decimal_without_its_schema", table: "columns: {v: numeric}",
			events:   []event{insert(1, v("BNI=")).at(10), insert(2, v("12.34")).at(20)},
			timeline: []string{"2 12.34[1,]"}, rejected: []string{"decimal.handling.mode=string"},
		}, {
			name: "new_column",
			events: []event{
				insert(1, v("A")).at(10).typed("v string"), insert(2, v("B")).at(20).typed("v string"),
				update(1, `"v":"A","w":7`).at(30).on(2).typed("v string", "w int16"), update(2, `"v":"B","w":null`).at(40).on(2).typed("v string", "w int16"),
			},
			value:    "concat(v, w)",
			timeline: []string{"1 A[1,1]", "1 A7[2,]", "2 B[1,]"},
			queries:  map[string][]string{`SELECT DISTINCT pg_typeof(w) FROM psv_current.$t`: {"smallint"}},
		}, {
			name:     "column_that_is_null_at_first",
			events:   []event{insert(1, `"v":null`).at(10), update(1, `"v":1.50`).at(20).on(2), update(1, `"v":1.5`).at(30).on(3)},
			timeline: []string{"1 [1,1]", "1 1.50[2,]"},
		},
	}
}
