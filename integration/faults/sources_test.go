package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// source is input for the table t, and what it must leave there. It knows nothing of how redstream works.
type source struct {
	settings string
	// deliver hands over the next batch or file, and returns when it is historised.
	deliver func(*site)
	// check fails unless the table has just what was delivered.
	check func(*site)
	// whole, if set, returns an error unless the views may show that timeline.
	whole func(timeline string) error
}

var (
	stream       = source{settings: "debezium: {topic: t}", deliver: deliverBatch, check: checkEvents}
	droppedFiles = source{settings: "mode: full, file: {match: '*.csv'}", deliver: dropFile, check: checkFiles, whole: wholeDays}
	loadedFiles  = source{settings: "mode: full, file: {}", deliver: loadFile, check: checkFiles, whole: wholeDays}
)

// change is an event. Its value counts up, and 0 is a delete.
type change struct{ id, value int }

// Events of the first keys have no position, so that only offsets keep them from applying twice.
const unplacedKeys, steadyKeys = 8, 11

// batch changes each steady key twice, makes a new key, and deletes the new key of the batch before.
func batch(number int) (changes []change) {
	for value := 2*number - 1; value <= 2*number; value++ {
		for id := 1; id <= steadyKeys; id++ {
			changes = append(changes, change{id, value})
		}
	}
	if changes = append(changes, change{100 + number, 1}); number > 1 {
		changes = append(changes, change{id: 100 + number - 1})
	}
	return changes
}

func (s *site) sendBatch() {
	s.batches++
	var records []*kgo.Record
	for i, c := range batch(s.batches) {
		// All are of one day, on which a repeat cannot hide behind a later day's event.
		origin := fmt.Sprintf(`"table":"t","ts_ms":%d`, dayOf(1).UnixMilli())
		if lsn := s.batches*100 + i; c.id > unplacedKeys && c.id <= steadyKeys {
			origin += fmt.Sprintf(`,"lsn":%[1]d,"txId":%[1]d,"sequence":"[\"%[2]d\",\"%[1]d\"]"`, lsn, lsn-1)
		}
		rows := fmt.Sprintf(`"op":"u","before":null,"after":{"id":%d,"v":%d}`, c.id, c.value)
		if c.value == 0 {
			rows = fmt.Sprintf(`"op":"d","before":{"id":%d},"after":null`, c.id)
		}
		records = append(records, &kgo.Record{
			Partition: int32(c.id % 2), Key: fmt.Appendf(nil, `{"id":%d}`, c.id), Value: fmt.Appendf(nil, `{%s,"source":{%s}}`, rows, origin),
		})
	}
	s.must(s.producer.ProduceSync(s.T.Context(), records...).FirstErr())
}

func deliverBatch(s *site) {
	s.T.Helper()
	s.sendBatch()
	s.awaitOffsets("red.stream_offsets", sourceTopic)
	s.awaitFlushed()
}

func checkEvents(s *site) {
	s.T.Helper()
	var stored, current []string
	for id := 1; id <= steadyKeys; id++ {
		for value := 1; value <= 2*s.batches; value++ {
			stored = append(stored, fmt.Sprintf("%d|%d", id, value))
		}
		current = append(current, stored[len(stored)-1])
	}
	for number := 1; number <= s.batches; number++ {
		stored = append(stored, fmt.Sprintf("%d|1", 100+number))
	}
	// Events of one flush share their time. Among them, only the last shows its place, by staying open.
	s.Expect(`SELECT id, v FROM psa.t ORDER BY id, tdate_from, tdate_to, v`, stored...)
	s.Expect(`SELECT id, v FROM psv_timeline.t ORDER BY id`, append(current, stored[len(stored)-1])...)
	s.Expect(`SELECT replays_dropped FROM red.replays WHERE replays_dropped > 0`)
}

func dayOf(number int) time.Time { return time.Date(2025, time.January, number, 12, 0, 0, 0, time.UTC) }

func fileName(day int) string { return "t_" + dayOf(day).Format(time.DateOnly) + ".csv" }

// constant is the value of a key that never changes.
const constant = "never-changes"

// keysPerDay are in each file, besides the constant one.
const keysPerDay = 12

// valueOn returns "" if the day's file lacks the key. Each day one key goes, one comes, and a third change.
func valueOn(day, id int) string {
	switch {
	case id == 0:
		return constant
	case id < day || id >= day+keysPerDay:
		return ""
	default:
		return fmt.Sprint("v", (id+day)/3)
	}
}

func (s *site) extract(day int) string {
	text := "id,v,padding\n"
	for id := range day + keysPerDay {
		if v := valueOn(day, id); v != "" {
			text += fmt.Sprintf("%d,%s,%s\n", id, v, strings.Repeat("x", s.padding))
		}
	}
	return text
}

// history returns the periods after so many days, and every row that was stored on the way.
func history(days int) (timeline, stored []string) {
	for id := range days + keysPerDay {
		var to int
		for from := 1; from <= days; from = to + 1 {
			for to = from; to < days && valueOn(to+1, id) == valueOn(from, id); {
				to++
			}
			if valueOn(from, id) == "" {
				continue
			}
			stored = append(stored, fmt.Sprintf("%d %s %d-", id, valueOn(from, id), from))
			if to < days {
				stored = append(stored, fmt.Sprintf("%d %s %d-%d", id, valueOn(from, id), from, to))
			}
			timeline = append(timeline, stored[len(stored)-1])
		}
	}
	return timeline, stored
}

// period is SQL for a row as history writes it.
const period = `format('%s %s %s-%s', id, v, bdate_from - date '2024-12-31', nullif(bdate_to, '9999-12-31') - date '2024-12-31')`

// periods is SQL for a relation's rows as one text.
func periods(relation string) string {
	return `(SELECT coalesce(string_agg(` + period + `, ', ' ORDER BY id::integer, bdate_from, tdate_from), '') FROM ` + relation + `)`
}

func wholeDays(shown string) error {
	for days := 1; ; days++ {
		timeline, _ := history(days)
		if whole := strings.Join(timeline, ", "); whole == shown {
			return nil
		} else if len(whole) > len(shown) {
			return fmt.Errorf("the views showed part of a load: %s", shown)
		}
	}
}

func (s *site) drop(name, content string) {
	s.must(os.Rename(filepath.Join(s.Dir, s.Write("data/input/"+name+".tra", content)), filepath.Join(s.Dir, "data/input", name)))
}

func dropFile(s *site) {
	s.T.Helper()
	s.days++
	s.drop(fileName(s.days), s.extract(s.days))
	s.awaitEmpty("data/input")
	s.awaitEmpty("data/work")
}

// loadFile runs `load` again after a failure. If it was killed in mid-load, a `run` must finish the job unasked.
func loadFile(s *site) {
	s.T.Helper()
	s.days++
	name := s.Write(fileName(s.days), s.extract(s.days))
	load := s.start("load", "s", name)
	if load.awaitEnd() {
		return
	}
	loads := func(status string) bool {
		return len(s.Query(`SELECT FROM red.loads WHERE file_name = $1 AND status LIKE $2`, name, status)) > 0
	}
	if load.killed.Load() && len(s.services) > 0 && loads("%") {
		s.awaitEmpty("data/work")
		return
	}
	if strings.Contains(load.Log(), "nothing of it is shown") && loads("loaded") {
		s.T.Errorf("the load is shown, but its command said: %s", load.Log())
	}
	if load.frozen.Load() && len(s.services) == 0 {
		// It still has the one state folder that a `load` can use.
		defer s.retire(s.serve())
		s.awaitGroup()
	}
	s.insist("load", "s", name)
}

func checkFiles(s *site) {
	s.T.Helper()
	timeline, stored := history(s.days)
	s.Expect(`SELECT `+periods("psv_timeline.t"), strings.Join(timeline, ", "))
	s.Expect(`SELECT `+periods("psa.t"), strings.Join(stored, ", "))
	var names []string
	for day := 1; day <= s.days; day++ {
		names = append(names, fileName(day))
	}
	s.Expect(`SELECT file_name FROM red.loads WHERE status NOT IN ('withdrawn', 'repeated') ORDER BY load_id`, names...)
	s.Expect(`SELECT status FROM red.loads WHERE status IN ('running', 'held')`)
	s.ExpectFiles("data/archive", names...)
	if at := slices.IndexFunc(names, func(name string) bool { return s.Read("data/archive/"+name) != s.extract(slices.Index(names, name)+1) }); at >= 0 {
		s.T.Fatalf("the archive's %s is not what was delivered", names[at])
	}
	s.ExpectFiles("data/error")
	s.awaitEmpty("data/work")
}
