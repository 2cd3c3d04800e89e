package streams_test

import "testing"

func TestReaderHoldsUpOnlyTheTableThatGainsAColumn(t *testing.T) {
	s := newSite(t, patternConfig)
	s.send("shop.public.a", insert(1, v("A")).at(1))
	s.send("shop.public.b", insert(1, v("A")).at(2))
	run := s.Start("run")
	s.settle(run)
	reader, err := s.DB.Begin(t.Context())
	s.must(err)
	defer func() { _ = reader.Rollback(t.Context()) }()
	_, err = reader.Exec(t.Context(), `SELECT FROM psv_current.a`)
	s.must(err)

	s.send("shop.public.a", update(1, `"v":"B","w":"new"`).at(3))
	run.AwaitLog("a new column waits")
	s.send("shop.public.b", update(1, v("B")).at(4))
	run.Await(`SELECT v FROM psv_current.b`, "B")
	s.Expect(`SELECT v FROM psv_current.a`, "A")
	s.must(reader.Commit(t.Context()))
	run.Await(`SELECT v, w FROM psv_current.a`, "B|new")
	run.Stop()
}

const fileOfEvents = "tables: {t: {key: id}}\nsources: {t: {debezium: {topic: t}}}"

func TestFirstTypeOfAColumnStands(t *testing.T) {
	s := newSite(t, fileOfEvents)
	s.Run("load", "t", s.Write("a.jsonl", `{"key":{"id":1},"value":{"op":"c","after":{"id":1,"p":1.5,"doc":{"a":1}}}}
{"op":"c","after":{"id":2,"p":"2.50","doc":null}}
{"op":"u","after":{"id":1,"p":3,"doc":"__debezium_unavailable_value"}}
{"op":"c","after":{"id":3,"p":"1234","doc":null}}
`))
	s.Expect(`SELECT id, p, doc FROM psv_current.t ORDER BY id`, `1|3|{"a": 1}`, "2|2.50|NULL")
	s.Expect(`SELECT origin FROM red.rejected`, "a.jsonl line 4")
}

func TestTypesOfAnEarlierFileApplyInTheSameCommand(t *testing.T) {
	s := newSite(t, fileOfEvents)
	s.Run("load", "t", s.Write("a.jsonl", lines(insert(1, `"since":20089`).at(1).typed("since int32 io.debezium.time.Date"))),
		s.Write("b.jsonl", lines(insert(2, `"since":20090`).at(2))))
	s.Expect(`SELECT since FROM psv_current.t ORDER BY id`, "2025-01-01", "2025-01-02")
}

func TestFileOfEventsWithoutPositionsIsNeverAppliedTwice(t *testing.T) {
	s := newSite(t, fileOfEvents)
	first := s.Write("a.jsonl", `{"op":"c","after":{"id":1,"v":"A"}}`+"\ngarbage\n")
	s.Run("load", "t", first, s.Write("b.jsonl", `{"op":"u","after":{"id":1,"v":"B"}}`), first)
	s.Expect(`SELECT v FROM psv_current.t`, "B")
	s.Expect(`SELECT status FROM red.loads ORDER BY load_id`, "loaded", "loaded", "repeated")
	s.Expect(`SELECT origin, reason LIKE '%one event a line%' FROM red.rejected`, "a.jsonl line 2|t")
}

func TestDeleteWithAMadeUpKeyIsRejected(t *testing.T) {
	s := newSite(t, "tables: {t: {key: code}}\nsources: {t: {debezium: {topic: t}}}")
	s.Run("load", "t", s.Write("a.jsonl", `{"op":"c","after":{"id":1,"code":7,"v":"A"}}
{"op":"c","after":{"id":2,"code":0,"v":"B"}}
{"op":"d","before":{"id":1,"code":0,"v":null}}
`))
	s.Expect(`SELECT code FROM psv_current.t ORDER BY 1`, "0", "7")
	s.Expect(`SELECT reason LIKE '%REPLICA IDENTITY FULL%' FROM red.rejected`, "t")
	s.Run("load", "t", s.Write("b.jsonl", `{"op":"d","before":{"id":2,"code":0,"v":"B"}}`))
	s.Expect(`SELECT code FROM psv_current.t`, "7")
}

func TestEventsThatLeaveOutAnUnknownValueKeepTheirOrigins(t *testing.T) {
	s := newSite(t, fileOfEvents)
	unsent := v("__debezium_unavailable_value")
	s.send("t", insert(1, v("A")).at(1), update(2, unsent).at(2), update(3, unsent).at(3).in(1), update(4, unsent).at(4).in(1))
	s.Run("run", "--once")
	s.Expect(`SELECT source, key, origin FROM red.rejected ORDER BY key`,
		"t|2|t partition 0 offset 1", "t|3|t partition 1 offset 0", "t|4|t partition 1 offset 1")
}
