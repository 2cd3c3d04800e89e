package streams_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// scenario is a table's events and what they must give, however they are delivered.
type scenario struct {
	// name is that of the table, its source and its topic.
	name string
	// table and source are settings. The key is id unless table says otherwise.
	table, source string
	events        []event
	// value is the SQL that timeline and changes show; v by default.
	value string
	// timeline and changes are not checked if they are nil.
	timeline, changes []string
	// rejected has a part of each reason in red.rejected.
	rejected []string
	replays  int
	// queries have $t for the table.
	queries map[string][]string
}

func allScenarios() []scenario {
	return slices.Concat(orderScenarios(), replayScenarios(), valueScenarios(), keyChangeScenarios(), flattenedScenarios(), settingScenarios(), truncateScenarios())
}

func scenarioSite(t *testing.T) (*site, []scenario) {
	scenarios := allScenarios()
	tables, sources := "tables:\n", "sources:\n"
	for _, c := range scenarios {
		if !strings.Contains(c.table, "key:") {
			c.table = "key: [id], " + c.table
		}
		tables += fmt.Sprintf("  %s: {%s}\n", c.name, c.table)
		sources += fmt.Sprintf("  %[1]s: {table: %[1]s, debezium: {topic: %[1]s}, %[2]s}\n", c.name, c.source)
	}
	return newSite(t, tables+sources), scenarios
}

func (s *site) check(t *testing.T, scenarios []scenario) {
	for _, c := range scenarios {
		t.Run(c.name, func(t *testing.T) {
			p := *s.Project
			p.T = t
			reasons := p.Query(`SELECT reason FROM red.rejected WHERE table_name = $1 ORDER BY origin`, c.name)
			if !slices.EqualFunc(reasons, c.rejected, strings.Contains) {
				t.Fatalf("rejected: %q, want %q", reasons, c.rejected)
			}
			if c.timeline != nil {
				p.Expect(timeline(c.name, cmp.Or(c.value, "v")), c.timeline...)
			}
			if c.changes != nil {
				p.Expect(changes(c.name, cmp.Or(c.value, "v")), c.changes...)
			}
			p.Expect(fmt.Sprintf(`SELECT coalesce((SELECT replays_dropped FROM red.replays WHERE table_name = '%[1]s'), 0)
				+ coalesce(sum(replays), 0) FROM red.loads WHERE table_name = '%[1]s'`, c.name), fmt.Sprint(c.replays))
			for query, want := range c.queries {
				p.Expect(strings.ReplaceAll(query, "$t", c.name), want...)
			}
		})
	}
}

func TestInOneFlush(t *testing.T) {
	s, scenarios := scenarioSite(t)
	for _, c := range scenarios {
		s.send(c.name, c.events...)
	}
	s.Run("run", "--once")
	s.check(t, scenarios)
}

func TestOneEventPerFlush(t *testing.T) {
	s, scenarios := scenarioSite(t)
	rounds := 0
	for _, c := range scenarios {
		s.createTopic(c.name)
		rounds = max(rounds, len(c.events))
	}
	run := s.Start("run")
	for round := range rounds {
		for _, c := range scenarios {
			if round < len(c.events) {
				s.send(c.name, c.events[round])
			}
		}
		s.settle(run)
	}
	run.Stop()
	s.check(t, scenarios)
}

func TestFromFiles(t *testing.T) {
	s, scenarios := scenarioSite(t)
	for _, c := range scenarios {
		s.Run("load", c.name, s.Write(c.name+".jsonl", lines(c.events...)))
	}
	s.check(t, scenarios)
}
