package record

import (
	"cmp"
	"strconv"
	"strings"
)

// Position is an event's place in its source's log, as text that an auditor
// can read:
//
//	[#epoch/]step.step.step[@transaction][+follower][~snapshot]
//
// Steps are decimal numbers without leading zeros, or text of a fixed width,
// most significant first. Within one transaction the first step is left out of
// comparisons, because PostgreSQL's connector may report another one after a
// restart. The last step is 0 for a delete and 1 otherwise, so that a delete
// precedes the insert that shares its place. The epoch counts the times that a
// failover or restore has reset the source's positions.
//
// An event without a place of its own, such as a snapshot read, has no steps
// when it is decoded. It is stored as a follower of the key's newest event.
// The snapshot part tells one snapshot from the next.
type Position string

// SnapshotPosition is the position of a row read by the snapshot that mark names.
func SnapshotPosition(mark string) Position { return Position("~" + mark) }

// place returns the steps and the transaction.
func (p Position) place() (steps, transaction string) {
	for i := range len(p) {
		switch p[i] {
		case '+', '~':
			return string(p[:i]), ""
		case '@':
			transaction, _ = p[i+1:].place()
			return string(p[:i]), transaction
		}
	}
	return string(p), ""
}

func (p Position) follower() int {
	rest, _, _ := strings.Cut(string(p), "~")
	_, number, follows := strings.Cut(rest, "+")
	if !follows {
		return 0
	}
	n, _ := strconv.Atoi(number) // only After writes it
	return n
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

// Own reports whether the steps are the event's own, not those of one that it follows.
func (p Position) Own() bool { return p.Placed() && !strings.ContainsAny(string(p), "+~") }

// InLog returns where the source's log stood at the event or its snapshot, without an epoch, or "".
func (p Position) InLog() Position {
	if mark := p.Snapshot(); len(mark) > 1 && mark[1] <= '9' {
		return Position(mark[1:])
	}
	if !p.Own() {
		return ""
	}
	_, within := p.epoch()
	return within
}

// InEpoch returns a position that has no epoch yet as one that sorts after those of all earlier epochs.
func (p Position) InEpoch(epoch int) Position {
	if epoch == 0 || !p.Placed() {
		return p
	}
	return Position("#"+strconv.Itoa(epoch)+"/") + p
}

func (p Position) epoch() (epoch int, within Position) {
	if p == "" || p[0] != '#' {
		return 0, p
	}
	number, rest, _ := strings.Cut(string(p[1:]), "/")
	epoch, _ = strconv.Atoi(number) // only InEpoch writes it
	return epoch, Position(rest)
}

// After returns the position that p takes as the next follower of previous.
func (p Position) After(previous Position) Position {
	place := string(previous)
	if at := strings.IndexAny(place, "+~"); at >= 0 {
		place = place[:at]
	}
	return Position(place + "+" + strconv.Itoa(previous.follower()+1) + p.Snapshot())
}

// AsDelete returns the position of a delete that shares p's place.
func (p Position) AsDelete() Position {
	if !p.Placed() {
		return p
	}
	steps, _ := p.place()
	end := len(steps)
	return p[:end-1] + "0" + p[end:]
}

// Compare orders two positions of one source.
func (p Position) Compare(other Position) int {
	if order := p.ComparePlace(other); order != 0 {
		return order
	}
	return cmp.Compare(p.follower(), other.follower())
}

// ComparePlace orders two positions, taking a follower for the event that it follows.
func (p Position) ComparePlace(other Position) int {
	epoch, p := p.epoch()
	otherEpoch, other := other.epoch()
	if epoch != otherEpoch {
		return cmp.Compare(epoch, otherEpoch)
	}
	a, transaction := p.place()
	b, otherTransaction := other.place()
	if transaction != "" && transaction == otherTransaction {
		_, a, _ = strings.Cut(a, ".")
		_, b, _ = strings.Cut(b, ".")
	}
	// The step in which they first differ decides: by its length, or else by that character.
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	a, b = a[same:], b[same:]
	if order := cmp.Compare(stepLength(a), stepLength(b)); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

func stepLength(steps string) int {
	length := 0
	for length < len(steps) && steps[length] != '.' {
		length++
	}
	return length
}
