// Package property_test judges the whole product by the naive model: generated
// files and events go through the broker and Pebble into a real PostgreSQL.
package property_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"redstream/internal/app"
	"redstream/internal/config"
	"redstream/internal/loads"
	"redstream/internal/model"
	"redstream/internal/pgtest"
	"redstream/pipeline/publish"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line can override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "6"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

func TestStoredRowsAreTheModelsWheneverTheStateIsLost(t *testing.T) {
	features := model.Everything()
	features.Moves, features.SharedMilliseconds = false, false
	for _, table := range model.Tables() {
		t.Run(fmt.Sprintf("%s %s", table.Kind, table.OnDelete), func(t *testing.T) {
			t.Parallel()
			url, dir, tables := pgtest.NewDatabase(t), t.TempDir(), 0
			rapid.Check(t, func(t *rapid.T) {
				scenario := model.Scenarios(table, features).Draw(t, "scenario")
				tables++
				name := fmt.Sprintf("t%d", tables)
				cfg, err := config.Parse(fmt.Appendf(nil, "postgres: %q\n%s", url, configuration(name, table)), dir)
				must(t, err)
				a, err := app.Open(t.Context(), cfg, slog.New(slog.DiscardHandler))
				must(t, err)
				defer func() { must(t, a.Close()) }()

				for i, delivery := range scenario.Deliveries {
					if rapid.IntRange(0, 2).Draw(t, "state") == 1 {
						must(t, os.RemoveAll(filepath.Join(dir, ".redstream")))
					}
					deliver(t, a, fmt.Sprintf("%s-n%d", name, i), delivery)
				}
				got, want := storedRows(t, a, name, table), model.Run(scenario).Rows
				model.SortRows(got)
				model.SortRows(want)
				if !slices.Equal(got, want) {
					t.Fatalf("got\n%v\nwant\n%v", got, want)
				}
			})
		})
	}
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func deliver(t *rapid.T, a *app.App, name string, delivery model.Delivery) {
	var from source
	var text string
	if delivery.Load != nil {
		from, text = csvFile(delivery.Load)
		name += "_" + date(delivery.Load.Day)
	} else {
		from, text = eventLine(delivery.Event)
	}
	t.Logf("%s from %+v:\n%s", name, from, text)
	path := filepath.Join(a.Config.Dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	request := publish.Request{Source: a.Config.Sources[from.name()], Force: true, KnownAt: new(timeZero.Add(time.Duration(delivery.At) * time.Millisecond))}
	must(t, a.Load(t.Context(), request, []string{path}, func(result publish.Result) {
		if result.Status != loads.Loaded {
			t.Logf("%s: %s", result.Status, result.Reason)
		}
	}))
}

func storedRows(t *rapid.T, a *app.App, name string, table model.Table) []model.Row {
	days, inactive := "bdate - $1, bdate - $1", "false"
	if table.Kind == model.Type2 {
		days = "bdate_from - $1, least(bdate_to - $1, $3)"
	}
	if table.OnDelete == model.Flag {
		inactive = "NOT active"
	}
	rows, _ := a.Pool.Query(context.Background(), `SELECT id, `+days+`, name, doc, `+inactive+`,
		(extract(epoch FROM tdate_from - $2) * 1000)::integer, least(extract(epoch FROM tdate_to - $2) * 1000, $3::integer)::integer
		FROM psa.`+name, dayZero, timeZero, model.Open)
	stored, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (r model.Row, err error) {
		err = row.Scan(&r.Key, &r.From, &r.To, &r.Values.Name, &r.Values.Doc, &r.Inactive, &r.KnownFrom, &r.KnownTo)
		return r, err
	})
	must(t, err)
	return stored
}
