package historise

import (
	"slices"
	"sort"
)

// ledger has all of a key's statements, the implied ones too, and finds an
// event's neighbours among them without a walk.
type ledger struct {
	rule        Rule
	hasExtracts bool
	// summary is what expand made of the extracts.
	summary Summary

	statements []Statement
	// all has indexes into statements, in order, and events has the events'.
	// An insertion moves these, which are a thirtieth of the size.
	all, events []int32

	// regular says that no statement changes a day before its own, and that the
	// order is also that of the days and of the events' positions.
	regular bool
}

// newLedger takes over statements, which are in order.
func newLedger(extracts *Extracts, statements []Statement, summary Summary) *ledger {
	l := &ledger{
		rule: extracts.rule, hasExtracts: len(extracts.arrived) > 0, summary: summary, statements: statements,
		all: make([]int32, 0, len(statements)), events: make([]int32, 0, len(statements)), regular: true,
	}
	for i := range statements {
		l.link(int32(i), len(l.all), len(l.events))
	}
	return l
}

// at returns the statement that is number i in order.
func (l *ledger) at(i int) *Statement { return &l.statements[l.all[i]] }

// before counts the statements of a list that precede s.
func (l *ledger) before(list []int32, s *Statement) int {
	return sort.Search(len(list), func(i int) bool { return l.rule.Compare(l.statements[list[i]], *s) >= 0 })
}

// add inserts an event. It reports false if the event may part two extracts,
// since the ledger lacks the second if that merely repeats the first.
func (l *ledger) add(s *Statement) bool {
	at := l.before(l.all, s)
	if l.hasExtracts && (at == 0 || !l.at(at-1).Event) {
		return false
	}
	l.statements = append(l.statements, *s)
	l.link(int32(len(l.statements)-1), at, l.before(l.events, s))
	return true
}

// link gives a statement its places in the lists, and checks it against its neighbours there.
func (l *ledger) link(index int32, at, amongEvents int) {
	s := &l.statements[index]
	retracts := l.rule.Table == Periods && l.rule.OnDelete == Retract && s.deletes()
	l.all = slices.Insert(l.all, at, index)
	l.regular = l.regular && s.plain() && !retracts &&
		l.ascends(l.all, at, func(a, b *Statement) bool { return a.Day <= b.Day })
	if s.Event {
		l.events = slices.Insert(l.events, amongEvents, index)
		l.regular = l.regular &&
			l.ascends(l.events, amongEvents, func(a, b *Statement) bool { return a.Position.Compare(b.Position) < 0 })
	}
}

func (l *ledger) ascends(list []int32, at int, inOrder func(a, b *Statement) bool) bool {
	for i := max(at, 1); i <= at+1 && i < len(list); i++ {
		if !inOrder(&l.statements[list[i-1]], &l.statements[list[i]]) {
			return false
		}
	}
	return true
}

// eventsAround returns the events that bear on where s belongs. In a regular
// ledger they are those at its place in the log, and the nearest on each side.
func (l *ledger) eventsAround(s *Statement) []int32 {
	if !l.regular {
		return l.events
	}
	order := func(i int) int { return l.statements[l.events[i]].Position.ComparePlace(s.Position) }
	from := sort.Search(len(l.events), func(i int) bool { return order(i) >= 0 })
	to := sort.Search(len(l.events), func(i int) bool { return order(i) > 0 })
	return l.events[max(from-1, 0):min(to+1, len(l.events))]
}

// lastValues returns the number of the last Values up to number i, or -1.
func (l *ledger) lastValues(i int) int {
	for i >= 0 && l.at(i).Kind != Values {
		i--
	}
	return i
}

// window appends the statements from the last Values up to s, which has been
// added, through the first Values after it. It reports whether there is such an end.
func (l *ledger) window(dst []Statement, s *Statement) (_ []Statement, ends bool) {
	own := l.before(l.all, s)
	for i := max(l.lastValues(own), 0); i < len(l.all) && !ends; i++ {
		dst, ends = append(dst, *l.at(i)), i > own && l.at(i).Kind == Values
	}
	return dst, ends
}
