package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

func (b *bench) filePeers(ctx context.Context) (peers []fileContender) {
	if b.wants("sql") {
		peers = append(peers, b.handWritten("SQL, one session", 1), b.handWritten("SQL, two sessions", 2))
	}
	if !b.wants("dbt") && !b.wants("dlt") {
		return peers
	}
	bin, err := b.installPython(ctx)
	if err != nil {
		b.notRun("dbt and dlt", err)
		return peers
	}
	if b.wants("dbt") {
		peers = append(peers, b.dbt(bin))
	}
	if b.wants("dlt") {
		peers = append(peers, b.dlt(bin))
	}
	return peers
}

// stageSQL copies a delivery's file into a new table. kind is TEMP or UNLOGGED: neither writes WAL.
func stageSQL(kind string, d delivery, path string) string {
	definition := columnList("NAME TYPE", ", ")
	if d.kind == "delta" {
		definition += ", day date"
	}
	return fmt.Sprintf("CREATE %s TABLE stage (%s);\n\\copy stage FROM '%s' (FORMAT csv, HEADER)\n", kind, definition, strings.ReplaceAll(path, "'", "''"))
}

// handWritten is set-based SQL that gives the same rows as redstream, in a table with the same index.
func (b *bench) handWritten(name string, sessions int) fileContender {
	return fileContender{
		name: name, deltas: true,
		current: `SELECT ` + columnNames + ` FROM history WHERE tdate_to = '9999-12-31' AND bdate_to = '9999-12-31'`,
		periods: periodsOf + columnNames + ` FROM history`,
		prepare: func(ctx context.Context, p *place) error {
			_, err := p.db.Exec(ctx, `CREATE TABLE history (bsk uuid, bdomain text, bdate_from date, bdate_to date, tdate_from timestamptz, tdate_to timestamptz, `+
				columnList("NAME TYPE", ", ")+`) WITH (fillfactor = 90); CREATE INDEX ON history (id, tdate_from)`)
			return err
		},
		load: func(ctx context.Context, p *place, d delivery) (int64, error) {
			script, err := os.ReadFile(filepath.Join(b.peersDir, d.kind+".sql"))
			if err != nil {
				return 0, err
			}
			now := time.Now().UTC().Format(time.RFC3339Nano)
			var commands []*exec.Cmd
			for session := range sessions {
				path, share := d.path, "true"
				if sessions > 1 {
					path, share = d.halves()[session], fmt.Sprintf("id %% 2 = %d", session)
				}
				commands = append(commands, p.psql(ctx, stageSQL("TEMP", d, path)+string(script), "day="+d.day.String(), "now="+now, "columns="+columnNames, "share="+share))
			}
			return executeTogether(commands...)
		},
	}
}

func (b *bench) installPython(ctx context.Context) (bin string, err error) {
	venv := filepath.Join(b.cacheDir, "python")
	bin = filepath.Join(venv, "bin")
	if _, err = execute(exec.CommandContext(ctx, "python3", "-m", "venv", venv)); err == nil {
		_, err = execute(exec.CommandContext(ctx, filepath.Join(bin, "pip"), "install", "-q", "-r", filepath.Join(b.peersDir, "requirements.txt")))
	}
	return bin, err
}

func (b *bench) dbt(bin string) fileContender {
	return fileContender{
		name: "dbt snapshot", current: `SELECT ` + columnNames + ` FROM history WHERE dbt_valid_to IS NULL`,
		prepare: func(ctx context.Context, p *place) error {
			if err := os.CopyFS(p.dir, os.DirFS(filepath.Join(b.peersDir, "dbt"))); err != nil {
				return err
			}
			_, err := execute(p.command(ctx, filepath.Join(bin, "dbt"), "parse"))
			return err
		},
		load: func(ctx context.Context, p *place, d delivery) (int64, error) {
			if _, err := execute(p.psql(ctx, "DROP TABLE IF EXISTS stage;\n"+stageSQL("UNLOGGED", d, d.path)+"ANALYZE stage;")); err != nil {
				return 0, err
			}
			return execute(p.command(ctx, filepath.Join(bin, "dbt"), "snapshot"))
		},
	}
}

func (b *bench) dlt(bin string) fileContender {
	return fileContender{
		name: "dlt scd2", current: `SELECT ` + columnNames + ` FROM dlt.history WHERE _dlt_valid_to IS NULL`,
		prepare: func(context.Context, *place) error { return nil },
		load: func(ctx context.Context, p *place, d delivery) (int64, error) {
			// It insists on a password, which the server ignores.
			url := strings.Replace(p.url, "@", ":none@", 1)
			peak, err := execute(p.command(ctx, filepath.Join(bin, "python"), filepath.Join(b.peersDir, "dlt_scd2.py"), url, d.path))
			if err == nil && d.kind == "first" {
				_, err = p.db.Exec(ctx, `CREATE INDEX ON dlt.history (row_hash)`)
			}
			return peak, err
		},
	}
}
