package loads

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"redstream/internal/pg"
	"redstream/record"
)

// CutShort returns the load of a file with that checksum which began but did not
// end, or nil. A later delivery for its day takes its place. The load has what
// was asked for: a KnownAt only if one was given.
func CutShort(ctx context.Context, db pg.Querier, checksum string) (*Load, error) {
	var l Load
	var day time.Time
	var knownAt *time.Time
	err := db.QueryRow(ctx, `SELECT load_id, source, file_name, bdate, dated, forced, CASE WHEN known_at < started_at THEN known_at END
		FROM red.loads l WHERE sha256 = $1 AND status IN ('running', 'withdrawn') AND NOT EXISTS (
			SELECT FROM red.loads later WHERE later.load_id > l.load_id AND (later.source, later.table_name, later.bdate) = (l.source, l.table_name, l.bdate))
		ORDER BY load_id DESC LIMIT 1`, checksum).Scan(&l.ID, &l.Source, &l.FileName, &day, &l.Dated, &l.Forced, &knownAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if l.Day = record.DayOf(day); knownAt != nil {
		l.KnownAt = record.InstantOf(*knownAt)
	}
	return &l, err
}
