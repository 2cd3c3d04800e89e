package loads

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Hold stores a held load that waits for a decision. reason gets its id, which the way out must name.
func Hold(ctx context.Context, tx pgx.Tx, l *Load, reason func(id int64) string) error {
	l.Status = Held
	if err := insert(ctx, tx, l, nil); err != nil {
		return err
	}
	l.Reason = reason(l.ID)
	_, err := tx.Exec(ctx, `UPDATE red.loads SET reason = $2 WHERE load_id = $1`, l.ID, Readable(l.Reason))
	return err
}
