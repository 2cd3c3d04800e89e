package streams_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

const patternConfig = `sources: {shop: {debezium: {topic: "shop.public.{table}"}}}`

func TestPatternTakesKeysAndTypesFromEvents(t *testing.T) {
	s := newSite(t, patternConfig)
	s.send("shop.public.Wines", insert(1, `"v":"A","since":20089`).at(10).typed("v string", "since int32 io.debezium.time.Date"))
	s.send("shop.public.log", insert(1, v("A")).keyed("").at(11))
	s.send("shop.other.wines", insert(2, v("other")).at(12))
	s.topics = s.topics[:2]
	run := s.Start("run")
	s.settle(run)
	s.Expect(`SELECT id, pg_typeof(id), v, since FROM psv_current.wines`, "1|integer|A|2025-01-01")
	s.Expect(`SELECT table_name, reason LIKE '%tables: {log: {key:%' FROM red.rejected`, "log|t")

	s.send("shop.public.lines", insert(1, `"n":1,"v":"A"`).keyed(`"id":1,"n":1`).at(20), insert(1, `"n":2,"v":"B"`).keyed(`"id":1,"n":2`).at(21))
	run.Await(`SELECT id, n, v FROM psv_current.lines ORDER BY n`, "1|1|A", "1|2|B")
	s.Expect(`SELECT name, key FROM red.tables ORDER BY 1`, "lines|{id,n}", "wines|{id}")

	// A table may be dropped in the source, and its topic with it.
	s.must(s.cluster.DeleteTopic("shop.public.lines"))
	s.send("shop.public.Wines", update(1, `"v":"B","since":null`).at(30))
	run.Await(`SELECT v FROM psv_current.wines`, "B")
	run.Stop()

	// With a key in the config, the rejected events can be read again.
	s.configure(patternConfig + "\ntables: {log: {key: [id]}}")
	s.exec(`DELETE FROM red.stream_offsets WHERE topic = 'shop.public.log'`)
	s.Run("run", "--once")
	s.Expect(`SELECT id, v FROM psv_current.log`, "1|A")
}

func TestTopicsThatWouldShareATable(t *testing.T) {
	s := newSite(t, patternConfig)
	s.send("shop.public.Wines", insert(1, v("A")).at(10))
	s.send("shop.public.wines", insert(1, v("B")).at(20))
	s.Fail(2, []string{"shop.public.Wines", "shop.public.wines", "a table of its own"}, "run", "--once")
}

func TestFileWithSeveralTables(t *testing.T) {
	s := newSite(t, patternConfig)
	result := s.Run("load", "shop", s.Write("shop.jsonl", "not json\n"+lines(
		insert(1, v("A")).at(10).of("Wines"), insert(1, `"n":5`).at(11).of("orders"), remove(1).at(20).on(3).of("Wines"), tombstone(1),
		update(1, `"n":6`).at(21).on(2).of("orders"), insert(2, v("nameless")).at(30))))
	if !strings.Contains(result.Stderr, "2 rejected") {
		t.Errorf("no warning in: %s", result.Stderr)
	}
	s.Expect(timeline("wines", "v"), "1 A[1,2]")
	s.Expect(timeline("orders", "n"), "1 5[1,1]", "1 6[2,]")
	s.Expect(`SELECT table_name, status FROM red.loads ORDER BY 1`, "orders|loaded", "wines|loaded")
	s.Expect(`SELECT origin FROM red.rejected ORDER BY 1`, "shop.jsonl line 1", "shop.jsonl line 7")

	s.Fail(1, []string{"no event that can be read"}, "load", "shop", s.Write("bad.jsonl", "not json\n"))
}

func TestTopicThatAppearsLater(t *testing.T) {
	s := newSite(t, shopConfig)
	s.Fail(0, []string{"no such topic yet"}, "run", "--once")
	run := s.Start("run")
	run.AwaitLog("no such topic yet")
	s.send("t", insert(1, v("A")).at(10))
	run.Await(timeline("t", "v"), "1 A[1,]")

	_, err := s.admin().CreatePartitions(t.Context(), 1, "t")
	s.must(err)
	s.producer = s.newProducer()
	s.send("t", update(1, v("B")).at(20).on(2).in(topicPartitions))
	run.Await(timeline("t", "v"), "1 A[1,1]", "1 B[2,]")
}

func TestAvroWhileTheRegistryIsAway(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	envelope := func(fields string) sr.Schema {
		return sr.Schema{Schema: `{"type":"record","name":"t.Envelope","fields":[
			{"name":"after","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},` + fields + `]}]},
			{"name":"op","type":"string"}]}`}
	}
	registry.SeedSchema("t-value", 1, 1, envelope(`{"name":"v","type":"string"}`))
	registry.SeedSchema("t-value", 2, 2, envelope(`{"name":"v","type":"string"},{"name":"n","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}}`))
	registry.SeedSchema("t-key", 1, 3, sr.Schema{Schema: `{"type":"record","name":"t.Key","fields":[{"name":"id","type":"int"}]}`})
	s := newSite(t, `sources: {t: {table: t, debezium: {topic: t, registry: "`+registry.URL()+`"}}}`)
	s.createTopic("t")
	send := func(value string) {
		const frame = "\x00\x00\x00\x00"
		s.must(s.producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte(frame + "\x03\x02"), Value: []byte(frame + value)}).FirstErr())
	}
	run := s.Start("run")
	send("\x01" + "\x02\x02\x02A" + "\x02c")
	run.Await(`SELECT id, v FROM psv_current.t`, "1|A")

	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	send("\x02" + "\x02\x02\x02B\x04\x04\xd2" + "\x02u")
	run.AwaitLog("schema registry")
	registry.ClearInterceptors()
	run.Await(`SELECT id, v, n FROM psv_current.t`, "1|B|12.34")

	send("\x09" + "\x02")
	run.Await(`SELECT reason LIKE '%not in the registry%', raw_bytes FROM red.rejected`, `t|\x000000000902`)
	s.Expect(changes("t", "v"), "1 A", "1 B")
}

func TestRestartAtATombstone(t *testing.T) {
	s := newSite(t, `sources: {shop: {debezium: {topic: "shop.{table}"}}}`)
	s.send("shop.flat", flat(1, v("A"), 10, 1))
	// The tombstone is that of a replayed delete, so taking it for one would end B.
	s.send("shop.wrapped", insert(1, v("A")).at(10), remove(1).at(20).on(2), insert(1, v("B")).at(30).on(3), remove(1).at(20).on(2))
	s.Run("run", "--once")
	s.send("shop.flat", tombstone(1))
	s.send("shop.wrapped", tombstone(1))
	s.Run("run", "--once")
	s.Expect(timeline("flat", "v"), "1 A[1,yesterday]")
	s.Expect(timeline("wrapped", "v"), "1 A[1,1]", "1 B[3,]")
}

func TestCompactionLeavesOnlyTheTombstone(t *testing.T) {
	s := newSite(t, shopConfig)
	s.must(s.cluster.CreateTopic("t", 1, map[string]string{"cleanup.policy": "compact"}))
	s.send("t", insert(0, v("kept")).at(5), insert(1, v("A")).at(10))
	s.Run("run", "--once")
	for _, e := range []event{remove(1).at(20).on(2), tombstone(1), insert(2, v("X")).at(30)} {
		s.send("t", e)
	}
	s.send("t", insert(3, v("Y")).at(40))
	s.cluster.Compact()
	s.Run("run", "--once")
	s.Expect(timeline("t", "v"), "0 kept[1,]", "1 A[1,yesterday]", "2 X[1,]", "3 Y[1,]")
}

func TestTransactionalTopic(t *testing.T) {
	s := newSite(t, shopConfig)
	s.createTopic("t")
	producer := s.newProducer(kgo.TransactionalID("connect"))
	begin := func(events ...event) {
		s.must(producer.BeginTransaction())
		s.must(producer.ProduceSync(t.Context(), records("t", events)...).FirstErr())
	}
	begin(insert(1, v("A")).at(10), insert(2, v("X")).at(11).in(1))
	s.must(producer.EndTransaction(t.Context(), kgo.TryCommit))
	begin(update(1, v("aborted")).at(20), insert(3, v("aborted")).at(21).in(2))
	s.must(producer.EndTransaction(t.Context(), kgo.TryAbort))
	begin(update(2, v("Y")).at(30).on(2).in(1))
	s.Run("run", "--once")
	s.Expect(changes("t", "v"), "1 A", "2 X")
	s.must(producer.EndTransaction(t.Context(), kgo.TryCommit))
	s.Run("run", "--once")
	s.Expect(changes("t", "v"), "1 A", "2 X", "2 Y")
	s.Expect(`SELECT reason FROM red.rejected`)
}

func TestCompressedBacklogIsTakenInParts(t *testing.T) {
	s := newSite(t, `sources: {t: {table: t, debezium: {topic: t}, ignore: [padding]}}`)
	const count, size = 1500, 40 << 10
	padding := `"padding":"` + strings.Repeat("x", size) + `"`
	for id := range count {
		s.send("t", insert(id, padding).at(id+1))
	}
	s.Run("run", "--once")
	s.Expect(`SELECT sum(events), max(events) < sum(events) FROM (SELECT count(*) AS events FROM psa.t GROUP BY tdate_from) batches`, "1500|t")
}

func TestOldFilesBeneathALiveStream(t *testing.T) {
	s := newSite(t, `
tables: {t: {key: [id], columns: {id: integer}}}
sources:
  s: {table: t, debezium: {topic: t}}
  old: {table: t, file: {match: "*.csv"}}`)
	s.send("t", snapshot(1, v("C"), 5).on(10), snapshot(3, v("Z"), 5).on(10).in(1))
	run := s.Start("run")
	run.Await(timeline("t", "v"), "1 C[10,]", "3 Z[10,]")
	s.LoadDay("old", 1, "id,v / 1,A / 2,X")
	s.send("t", update(1, v("D")).at(20).on(12))
	s.Write("data/input/old_2025-01-05.csv", "id,v\n1,B\n")
	run.Await(timeline("t", "v"), "1 A[1,4]", "1 B[5,9]", "1 C[10,11]", "1 D[12,]", "2 X[1,4]", "3 Z[10,]")
	run.Stop()

	// No worker runs now. A day's events follow its files.
	s.LoadDay("old", 12, "id,v / 1,file / 3,Z")
	s.send("t", update(3, v("Z2")).at(30).on(13).in(1))
	s.Run("load", "s", s.Write("again.jsonl", lines(update(1, v("D")).at(20).on(12))))
	s.Run("run", "--once")
	s.Expect(timeline("t", "v"), "1 A[1,4]", "1 B[5,9]", "1 C[10,11]", "1 D[12,]", "2 X[1,4]", "3 Z[10,12]", "3 Z2[13,]")
	s.Expect(`SELECT replays FROM red.loads WHERE source = 's'`, "1")
}
