package loads

import (
	"context"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"redstream/historise"
	"redstream/internal/pg"
	"redstream/record"
)

// Ledger is a domain's finished loads as the rule needs them. It is never changed, only replaced.
type Ledger struct {
	Past historise.Past
	last int64
}

// NewLedger returns the ledger of a domain without loads.
func NewLedger(rule historise.Rule) Ledger {
	return Ledger{Past: historise.Past{Extracts: historise.NewExtracts(rule), Deliveries: map[int64]record.Day{}}}
}

// Unfinished is a domain's running load.
type Unfinished struct {
	historise.Arrival
	Delivery         record.Day
	Source, FileName string
}

// Refresh returns the ledger with the loads that have finished since, and the running load, if there is one.
func (l Ledger) Refresh(ctx context.Context, db pg.Querier, domain int32) (Ledger, *Unfinished, error) {
	rows, _ := db.Query(ctx, `SELECT load_id, status = 'running', bdate, known_at, extract_days, row_dated, partial, source, file_name
		FROM red.loads WHERE domain_id = $1 AND load_id > $2 AND status IN ('loaded', 'running') ORDER BY load_id`, domain, l.last)
	var (
		load               Unfinished
		running            bool
		delivery, knownAt  time.Time
		days               []time.Time
		rowDated, partial  bool
		unfinished         *Unfinished
		extracts           []historise.Extract
		previouslyFinished = l.last
	)
	_, err := pgx.ForEachRow(rows, []any{&load.Load, &running, &delivery, &knownAt, &days, &rowDated, &partial, &load.Source, &load.FileName}, func() error {
		load.Delivery, load.KnownAt, load.Extracts = record.DayOf(delivery), record.InstantOf(knownAt), nil
		for _, day := range days {
			order := historise.Order{Day: record.DayOf(day), Delivery: load.Delivery, Load: load.Load}
			load.Extracts = append(load.Extracts, historise.Extract{Order: order, RowDated: rowDated, Partial: partial})
		}
		if running {
			unfinished = new(load)
			return nil
		}
		if l.last == previouslyFinished {
			l.Past.Deliveries = maps.Clone(l.Past.Deliveries)
		}
		l.Past.Deliveries[load.Load], l.last, extracts = load.Delivery, load.Load, append(extracts, load.Extracts...)
		return nil
	})
	l.Past.Extracts = l.Past.Extracts.With(extracts...)
	return l, unfinished, err
}

// Including returns the past with the delivery day of a load that is partly stored.
func (l Ledger) Including(load *Unfinished) historise.Past {
	past := l.Past
	past.Deliveries = maps.Clone(past.Deliveries)
	past.Deliveries[load.Load] = load.Delivery
	return past
}
