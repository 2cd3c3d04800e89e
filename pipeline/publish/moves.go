package publish

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"redstream/historise"
	"redstream/internal/codec"
	"redstream/internal/loads"
	"redstream/record"
)

// place is the key and period at which a source row stands. It is "" for a row
// that a load lacks, or has more than once.
type place string

// noDay stands for a day that the row does not name.
const noDay = record.FirstDay - 1

// placeOf returns a source row's identity, and where it stands.
func (b *builder) placeOf(values []record.Value, key record.Key, s *historise.Statement) (string, place) {
	var identity []byte
	for _, index := range b.Identity {
		identity = record.AppendKey(identity, values[index])
	}
	day, from := noDay, noDay
	if b.BDate >= 0 {
		day = s.Day
	}
	if b.ValidFrom >= 0 && !values[b.ValidFrom].IsNull() {
		from = s.Valid.From
	}
	return string(identity), place(append(codec.AppendInt(codec.AppendInt(nil, day), from), key...))
}

func (d *draft) notePlace(identity string, here place) {
	if earlier, seen := d.places[identity]; seen && earlier != here {
		here = ""
	}
	d.places[identity] = here
}

// leave states that a row has left a place, as part of a load.
func (d *draft) leave(old place, delivery record.Day, load int64) error {
	r := codec.NewReader(string(old))
	day, from, key := record.Day(r.Int()), record.Day(r.Int()), record.Key(r.Rest())
	if day == noDay {
		day = delivery
	}
	s := historise.Statement{Kind: historise.Moved, Order: historise.Order{Day: day, Delivery: delivery, Load: load}}
	if from != noDay {
		s.Valid = historise.Validity{HasFrom: true, From: from}
	}
	return d.add([]byte(d.rule.Unit(key, day)), record.NewBSK(d.Domain, key), &s)
}

// sighting is a row of red.identities: where a source row stands from a load on.
type sighting struct {
	identity string
	delivery record.Day
	// load is zero for the draft's, which has no id yet.
	load  int64
	place place
}

// findMoves compares where the load's source rows stand with where the source's
// full loads last had them before it, and first have them after it, and states
// the places that they leave to be gone. next is the load that follows, or nil.
// It returns the sightings to be stored.
func (e *Env) findMoves(ctx context.Context, d *draft, next *loads.Load) (changes []sighting, err error) {
	if d.places == nil {
		return nil, nil
	}
	trails, err := e.trails(ctx, d, next)
	if err != nil {
		return nil, err
	}
	for identity := range trails {
		if _, present := d.places[identity]; !present {
			d.places[identity] = ""
		}
	}
	for identity, here := range d.places {
		t := trails[identity]
		if here != t.justBefore {
			changes = append(changes, sighting{identity, d.Day, 0, here})
			if next != nil {
				changes = append(changes, sighting{identity, next.Day, next.ID, t.justAfter})
			}
		}
		if here == "" {
			continue
		}
		if t.lastSeen != "" && t.lastSeen != here {
			err = d.leave(t.lastSeen, d.Day, 0)
		}
		if again := t.seenAgain; err == nil && again.place != "" && again.place != here {
			err = d.leave(here, again.delivery, again.load)
		}
		if err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// trail is where a source row stands in the loads around a new one.
type trail struct {
	// justBefore and justAfter are its places in the neighbouring loads.
	justBefore, justAfter place
	// lastSeen and seenAgain pass over the loads that lack the row.
	lastSeen  place
	seenAgain sighting
}

// trails returns the trail of each row that the source has ever had.
func (e *Env) trails(ctx context.Context, d *draft, next *loads.Load) (map[string]trail, error) {
	rows, _ := e.Pool.Query(ctx, `SELECT DISTINCT ON (delivery, order_load_id, identity) identity, delivery, order_load_id, place
		FROM red.identities WHERE domain_id = $1 AND source = $2
		ORDER BY delivery, order_load_id, identity, load_id DESC`, d.DomainID, d.Source)
	trails := map[string]trail{}
	var identity, at []byte
	var delivery time.Time
	var load int64
	_, err := pgx.ForEachRow(rows, []any{&identity, &delivery, &load, &at}, func() error {
		s, t := sighting{delivery: record.DayOf(delivery), load: load, place: place(at)}, trails[string(identity)]
		if s.delivery <= d.Day {
			t.justBefore, t.lastSeen = s.place, cmp.Or(s.place, t.lastSeen)
		}
		// Only changes are stored, so the next load has what the last sighting up to it says.
		if next != nil && (s.delivery <= d.Day || s.load == next.ID) {
			t.justAfter, t.seenAgain = s.place, sighting{delivery: next.Day, load: next.ID, place: s.place}
		} else if next != nil && t.seenAgain.place == "" {
			t.seenAgain = s
		}
		trails[string(identity)] = t
		return nil
	})
	return trails, err
}

func storePlaces(ctx context.Context, conn *pgx.Conn, d *draft, changes []sighting) error {
	if len(changes) == 0 {
		return nil
	}
	columns := []string{"domain_id", "source", "identity", "delivery", "order_load_id", "load_id", "place"}
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"red", "identities"}, columns, pgx.CopyFromSlice(len(changes), func(i int) ([]any, error) {
		c := changes[i]
		return []any{d.DomainID, d.Source, []byte(c.identity), c.delivery.Time(), cmp.Or(c.load, d.ID), d.ID, []byte(c.place)}, nil
	}))
	return err
}
