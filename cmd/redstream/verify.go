package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"redstream/internal/app"
	"redstream/internal/pg"
	"redstream/internal/query"
	"redstream/internal/verify"
)

func (c *cli) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify [TABLE...]",
		Short: "Check every invariant of the stored history",
		Long: `Check the stored history of the named tables, or of all, in one snapshot: periods,
overlaps at any technical time, equal neighbours, keys, and the rows of each load.
Loads and workers may run meanwhile. The exit status is 1 if anything is wrong.`,
		RunE: func(command *cobra.Command, names []string) error {
			ctx := command.Context()
			return c.withProject(ctx, func(a *app.App) error {
				return pg.Snapshot(ctx, a.Pool, func(tx pgx.Tx) error { return c.verify(ctx, tx, names) })
			})
		},
	}
}

func (c *cli) verify(ctx context.Context, tx pgx.Tx, names []string) error {
	tables, err := query.Tables(ctx, tx, names...)
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		c.sayf("there are no tables to check yet")
	}
	var broken []string
	for _, table := range tables {
		report, err := verify.Table(ctx, tx, table, os.TempDir())
		if err != nil {
			return err
		}
		verdict := "ok"
		if len(report.Violations) > 0 {
			verdict, broken = "FAILED", append(broken, table.Name)
		}
		c.sayf("%s: %s (rows: %d, keys: %d, loads: %d, logged digests: %d)", table.Name, verdict, report.Rows, report.Keys, report.Loads, report.Statements)
		for _, violation := range report.Violations {
			c.sayf("  %s: %d", violation.Kind, violation.Count)
			for _, example := range violation.Examples {
				c.sayf("    %s", example)
			}
		}
	}
	if len(broken) > 0 {
		return fmt.Errorf("the history of %s breaks its invariants; restore it from a backup, or load data/archive into a new table", strings.Join(broken, ", "))
	}
	return nil
}
