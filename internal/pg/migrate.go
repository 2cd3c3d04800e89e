package pg

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// FormatVersion is the layout of all that is stored. The newest migration
// writes the same number to red.settings.
const FormatVersion = 1

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	if version, err := storedFormat(ctx, pool); err != nil || version == FormatVersion {
		return err
	}
	lock, err := Acquire(ctx, pool, Key{Class: SchemaLock})
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := pool.Exec(ctx, `CREATE SCHEMA IF NOT EXISTS red`); err != nil {
		return fmt.Errorf("creating the schema red; the user needs CREATE on the database: %w", err)
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), files, goose.WithTableName("red.migrations"))
	if err != nil {
		return err
	}
	if _, err = provider.Up(ctx); err != nil {
		err = fmt.Errorf("migrating the control schema: %w", err)
	}
	return errors.Join(err, provider.Close())
}

// storedFormat returns zero for a database that redstream has not used.
func storedFormat(ctx context.Context, pool *pgxpool.Pool) (int, error) {
	var encoding string
	var used bool
	err := pool.QueryRow(ctx, `SELECT current_setting('server_encoding'), to_regclass('red.settings') IS NOT NULL`).Scan(&encoding, &used)
	if err == nil && encoding != "UTF8" {
		err = fmt.Errorf("the database's encoding is %s, which cannot hold all text; create one with ENCODING 'UTF8'", encoding)
	}
	if err != nil || !used {
		return 0, err
	}
	var version int
	if err := pool.QueryRow(ctx, `SELECT format_version FROM red.settings`).Scan(&version); err != nil {
		return 0, err
	}
	if version > FormatVersion {
		return 0, fmt.Errorf("the database has format %d, and this redstream knows only up to %d; upgrade redstream", version, FormatVersion)
	}
	return version, nil
}
