package record

import (
	"cmp"
	"strconv"
	"strings"
)

// Position is an event's place in its source's log, as text that an auditor
// can read:
//
//	step.step.step[@transaction][+follower][~snapshot]
//
// Steps are decimal numbers without leading zeros, or text of a fixed width,
// most significant first. Within one transaction the first step is left out of
// comparisons, because PostgreSQL's connector may report another one after a
// restart. The last step is 0 for a delete and 1 otherwise, so that a delete
// precedes the insert that shares its place.
//
// An event without a place of its own, such as a snapshot read, has no steps
// when it is decoded. It is stored as a follower of the key's newest event.
// The snapshot part tells one snapshot from the next.
type Position string

// SnapshotPosition is the position of a row read by the snapshot that mark names.
func SnapshotPosition(mark string) Position { return Position("~" + mark) }

type positionParts struct {
	steps, transaction string
	follower           int
}

func (p Position) parts() positionParts {
	rest, _, _ := strings.Cut(string(p), "~")
	rest, number, follows := strings.Cut(rest, "+")
	var parts positionParts
	parts.steps, parts.transaction, _ = strings.Cut(rest, "@")
	if follows {
		parts.follower, _ = strconv.Atoi(number) // only After writes it
	}
	return parts
}

// Placed reports whether the source gave the event a place in its log.
func (p Position) Placed() bool { return p != "" && p[0] != '~' && p[0] != '+' }

// Snapshot returns the snapshot part, or "" if the event is no snapshot read.
func (p Position) Snapshot() string {
	if at := strings.IndexByte(string(p), '~'); at >= 0 {
		return string(p[at:])
	}
	return ""
}

// After returns the position that p takes as the next follower of previous.
func (p Position) After(previous Position) Position {
	place := string(previous)
	if at := strings.IndexAny(place, "+~"); at >= 0 {
		place = place[:at]
	}
	return Position(place + "+" + strconv.Itoa(previous.parts().follower+1) + p.Snapshot())
}

// AsDelete returns the position of a delete that shares p's place.
func (p Position) AsDelete() Position {
	if !p.Placed() {
		return p
	}
	end := len(p.parts().steps)
	return p[:end-1] + "0" + p[end:]
}

// ComparePlace orders two positions, taking a follower for the event that it follows.
func (p Position) ComparePlace(other Position) int { return p.parts().comparePlace(other.parts()) }

// Compare orders two positions of one source.
func (p Position) Compare(other Position) int {
	a, b := p.parts(), other.parts()
	return cmp.Or(a.comparePlace(b), cmp.Compare(a.follower, b.follower))
}

func (p positionParts) comparePlace(other positionParts) int {
	a, b := p.steps, other.steps
	if p.transaction != "" && p.transaction == other.transaction {
		_, a, _ = strings.Cut(a, ".")
		_, b, _ = strings.Cut(b, ".")
	}
	for a != "" || b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}
