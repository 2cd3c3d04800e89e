package publish

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"redstream/historise"
	"redstream/record"
	"redstream/sinks/postgres"
)

// fillOrphans gives each orphan among events the values that its old key had.
// The old key is that of the delete which shares the orphan's position, among
// events or stored. An orphan whose delete is in neither stays an orphan. The
// caller holds the domain's lease.
func (e *Env) fillOrphans(ctx context.Context, domain int32, events []*event) error {
	var orphans []*event
	oldUnit := map[record.Position]historise.Unit{}
	arriving := map[historise.Unit][]*event{}
	for _, event := range events {
		arriving[event.Unit] = append(arriving[event.Unit], event)
		if event.orphan {
			orphans = append(orphans, event)
		} else if event.Kind == historise.Gone {
			oldUnit[event.Position] = event.Unit
		}
	}
	if err := e.Stage.Drain(ctx); err != nil {
		return err
	}
	stored, err := e.oldKeys(ctx, domain, orphans, oldUnit)
	if err != nil {
		return err
	}
	// A key may change twice, so earlier orphans go first.
	slices.SortStableFunc(orphans, func(a, b *event) int { return a.Position.Compare(b.Position) })
	for _, orphan := range orphans {
		deleted := orphan.Position.AsDelete()
		unit, found := oldUnit[deleted]
		if !found {
			continue
		}
		orphan.orphan = false
		earlier := slices.Clone(stored[unit])
		slices.SortStableFunc(arriving[unit], func(a, b *event) int { return cmp.Compare(a.Origin, b.Origin) })
		for _, event := range arriving[unit] {
			if event.Position == deleted {
				break
			}
			earlier = append(earlier, event.Statement)
		}
		for _, s := range slices.Backward(earlier) {
			if s.Kind == historise.Values && s.Position.ComparePlace(deleted) < 0 {
				orphan.Row = orphan.Row.FillFrom(s.Row)
			}
		}
	}
	return nil
}

// oldKeys completes oldUnit from PostgreSQL, and returns the stored statements of the orphans' old units.
func (e *Env) oldKeys(ctx context.Context, domain int32, orphans []*event, oldUnit map[record.Position]historise.Unit) (stored map[historise.Unit][]historise.Statement, err error) {
	err = pgx.BeginTxFunc(ctx, e.Pool, postgres.ByKeys, func(tx pgx.Tx) error {
		d, err := postgres.ReadDomain(ctx, tx, domain, nil)
		if err != nil {
			return err
		}
		var unknown []record.Position
		for _, orphan := range orphans {
			if _, found := oldUnit[orphan.Position.AsDelete()]; !found {
				unknown = append(unknown, orphan.Position.AsDelete())
			}
		}
		if err := d.FindDeletes(ctx, tx, unknown, oldUnit); err != nil {
			return err
		}
		stored = map[historise.Unit][]historise.Statement{}
		for _, orphan := range orphans {
			if unit, found := oldUnit[orphan.Position.AsDelete()]; found {
				stored[unit] = nil
			}
		}
		units := slices.Collect(maps.Keys(stored))
		histories, err := d.Histories(ctx, tx, units)
		for i, history := range histories {
			stored[units[i]] = d.Table.Rule.Statements(history, d.Past().Deliveries)
		}
		return err
	})
	return stored, err
}
