package publish

import (
	"context"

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

func (d *draft) notePlace(b *builder, values []record.Value, key record.Key, s *historise.Statement) {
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
	here := place(append(codec.AppendInt(codec.AppendInt(nil, day), from), key...))
	if earlier, seen := d.places[string(identity)]; seen && earlier != here {
		here = ""
	}
	d.places[string(identity)] = here
}

// leave states that a row has left a place, as part of a load.
func (d *draft) leave(old place, load *loads.Load) error {
	r := codec.NewReader(string(old))
	day, from, key := record.Day(r.Int()), record.Day(r.Int()), record.Key(r.Rest())
	if day == noDay {
		day = load.Day
	}
	s := historise.Statement{Kind: historise.Moved, Order: historise.Order{Day: day, Delivery: load.Day, Load: load.ID}}
	if from != noDay {
		s.Valid = historise.Validity{HasFrom: true, From: from}
	}
	return d.add([]byte(d.rule.Unit(key, day)), record.NewBSK(d.Domain, key), &s, nil)
}

// placeChange is a row of red.identities.
type placeChange struct {
	identity string
	from     *loads.Load
	place    place
}

// findMoves compares where the load's source rows stand with the source's full
// loads before and after it (next may be nil), and states the places that they
// leave to be gone. It returns the changes to be stored.
func (e *Env) findMoves(ctx context.Context, d *draft, next *loads.Load) (changes []placeChange, err error) {
	if d.places == nil {
		return nil, nil
	}
	before, err := e.placesAt(ctx, d, &d.Load)
	if err != nil {
		return nil, err
	}
	after := map[string]place{}
	if next != nil {
		if after, err = e.placesAt(ctx, d, next); err != nil {
			return nil, err
		}
	}
	for identity := range before {
		// A row that was rejected has not vanished.
		if _, present := d.places[identity]; !present && len(d.rejected) == 0 {
			d.places[identity] = ""
		}
	}
	for identity, here := range d.places {
		was, will := before[identity], after[identity]
		if here != was {
			changes = append(changes, placeChange{identity, &d.Load, here})
			if next != nil {
				changes = append(changes, placeChange{identity, next, will})
			}
		}
		if here != "" && was != "" && here != was {
			err = d.leave(was, &d.Load)
		}
		// In an Overall table a later load's statements would not be in order of day.
		if err == nil && here != "" && will != "" && here != will && d.rule.Table != historise.Overall {
			err = d.leave(here, next)
		}
		if err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// placesAt returns where the source's rows stand once load is applied. A load without an id is not stored yet.
func (e *Env) placesAt(ctx context.Context, d *draft, load *loads.Load) (map[string]place, error) {
	rows, _ := e.Pool.Query(ctx, `SELECT DISTINCT ON (identity) identity, place FROM red.identities
		WHERE domain_id = $1 AND source = $2 AND (delivery < $3 OR delivery = $3 AND ($4::bigint = 0 OR order_load_id <= $4))
		ORDER BY identity, delivery DESC, order_load_id DESC`, d.DomainID, d.Source, load.Day.Time(), load.ID)
	places := map[string]place{}
	var identity, at []byte
	_, err := pgx.ForEachRow(rows, []any{&identity, &at}, func() error {
		if len(at) > 0 {
			places[string(identity)] = place(at)
		}
		return nil
	})
	return places, err
}

func storePlaces(ctx context.Context, conn *pgx.Conn, d *draft, changes []placeChange) error {
	if len(changes) == 0 {
		return nil
	}
	columns := []string{"domain_id", "source", "identity", "delivery", "order_load_id", "load_id", "place"}
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"red", "identities"}, columns, pgx.CopyFromSlice(len(changes), func(i int) ([]any, error) {
		c := changes[i]
		return []any{d.DomainID, d.Source, []byte(c.identity), c.from.Day.Time(), c.from.ID, d.ID, []byte(c.place)}, nil
	}))
	return err
}
