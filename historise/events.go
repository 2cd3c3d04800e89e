package historise

import (
	"slices"
	"strconv"

	"redstream/record"
)

// takeEvent applies one event. It reports false if that needs a history that is not at hand.
func (k *key) takeEvent(s Statement) bool {
	head := &k.Head
	placed := s.Position.Placed()
	ahead := !placed || s.Position.ComparePlace(head.Position) > 0
	maybeSeen := !ahead || s.Position.Snapshot() != "" && head.SnapshotTime != 0 && s.SourceTime <= head.SnapshotTime
	switch {
	case maybeSeen && !k.hasHistory:
		return false
	case maybeSeen && k.replays(&s):
		k.Replays++
		return true
	case ahead:
		if !placed {
			s.Position = s.Position.After(head.Position)
		}
		if !s.FixedDay {
			s.Day = max(s.Day, head.EventDay)
		}
	default:
		k.placeLate(&s)
	}

	newest := ahead && k.fitsHead([]Statement{s})
	if s.Kind == Values && s.Row.Incomplete() {
		previous, found := k.previousValues(&s, newest)
		switch {
		case !found && !k.hasHistory:
			return false
		case !found:
			k.Unfilled = append(k.Unfilled, s)
			return true
		}
		s.Row = s.Row.FillFrom(previous)
	}
	if !newest && !k.hasHistory {
		return false
	}

	firstOpened := len(k.Opened)
	if k.hasHistory {
		k.remember(s)
	}
	if newest {
		head.Steady = false
		k.applyNewest([]Statement{s}, s.KnownAt)
	} else {
		said, loose := k.scope.past.sayings(&k.buffers, k.stored)
		k.become(0, k.rule.fold(k.buffers.timeline[:0], k.restate(k.scope.past, said, loose)), s.KnownAt)
	}
	k.store(s, firstOpened)
	return true
}

// identity is the same for an event and its replay.
func identity(s *Statement) string {
	if mark := s.Position.Snapshot(); mark != "" {
		return mark + " " + strconv.FormatInt(int64(s.SourceTime), 10)
	}
	return s.Position.Identity()
}

func (k *key) remember(s Statement) {
	at, _ := slices.BinarySearchFunc(k.stored, s, k.rule.Compare)
	k.stored = slices.Insert(k.stored, at, s)
	if k.events != nil {
		k.events[identity(&s)] = append(k.events[identity(&s)], s)
	}
}

// replays reports whether this very event is stored. The content counts too,
// since some connectors give several changes one position.
func (k *key) replays(s *Statement) bool {
	if k.events == nil {
		k.events = map[string][]Statement{}
		for _, stored := range k.stored {
			if stored.Event {
				k.events[identity(&stored)] = append(k.events[identity(&stored)], stored)
			}
		}
	}
	same := slices.ContainsFunc(k.events[identity(s)], func(stored Statement) bool {
		return stored.Kind == s.Kind && stored.Valid == s.Valid && (!s.FixedDay || stored.Day == s.Day) &&
			stored.Row.Equal(s.Row.FillFrom(stored.Row))
	})
	return same && !k.undoneByTombstone(s)
}

// undoneByTombstone reports whether a delete without a position follows s, the
// key's newest event. That delete may itself have been a replay, of an earlier
// one. Applying s again is right either way: a real delete is resent after it.
func (k *key) undoneByTombstone(s *Statement) bool {
	if s.Kind != Values || !s.Position.Placed() || s.Position.ComparePlace(k.Head.Position) != 0 {
		return false
	}
	for _, stored := range slices.Backward(k.stored) {
		if stored.Event && stored.Position == k.Head.Position {
			return stored.deletes()
		}
	}
	return false
}

// placeLate fits an event between the stored ones, by its position.
func (k *key) placeLate(s *Statement) {
	own := s.Position
	earliest, latest := record.FirstDay, record.OpenDay
	for i := range k.stored {
		stored := &k.stored[i]
		if !stored.Event {
			continue
		}
		switch order := stored.Position.ComparePlace(own); {
		case order > 0:
			latest = min(latest, stored.Day)
			continue
		case order == 0 && stored.Position.Compare(s.Position) >= 0:
			s.Position = own.After(stored.Position)
		}
		earliest = max(earliest, stored.Day)
	}
	if !s.FixedDay {
		s.Day = min(max(s.Day, earliest), latest)
	}
}

// previousValues returns the values that the key had before s.
func (k *key) previousValues(s *Statement, newest bool) (record.Row, bool) {
	if last := len(k.open) - 1; newest && last >= 0 && !k.open[last].Inactive && k.Head.Last.Event &&
		k.Head.Deletion == NoDeletion && (k.rule.Table != Periods || k.open[last].To == record.OpenDay) {
		return k.open[last].Row, true
	}
	if !k.hasHistory {
		return "", false
	}
	said, loose := k.scope.past.sayings(&k.buffers, k.stored)
	all, _ := k.scope.past.expand(&k.buffers, said, loose)
	for _, earlier := range slices.Backward(all) {
		if earlier.Kind == Values && k.rule.Compare(earlier, *s) < 0 {
			return earlier.Row, true
		}
	}
	return "", false
}
