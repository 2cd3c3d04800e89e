package loads

import (
	"context"

	"redstream/internal/pg"
)

// LoadedName returns the name under which a file with that checksum was last loaded, or "".
func LoadedName(ctx context.Context, db pg.Querier, checksum string) (name string, err error) {
	err = db.QueryRow(ctx, `SELECT coalesce((SELECT file_name FROM red.loads WHERE sha256 = $1 AND status = 'loaded' ORDER BY load_id DESC LIMIT 1), '')`,
		checksum).Scan(&name)
	return name, err
}
