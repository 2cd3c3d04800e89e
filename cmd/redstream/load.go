package main

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redstream/internal/app"
	"redstream/internal/config"
	"redstream/pipeline/publish"
)

func (c *cli) loadCommand() *cobra.Command {
	var request publish.Request
	var day, knownAt string
	command := &cobra.Command{
		Use:   "load SOURCE FILE...",
		Short: "Load files, and return when they are historised",
		Long: `Load files in the order given, and return when they are historised. A copy of each
goes to data/archive. For a Debezium source a file holds one JSON event per line.`,
		Example: "  redstream load wine_list wines_2025-01-31.csv",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			cfg, err := config.Load(c.configPath)
			if err != nil {
				return err
			}
			if request.Source = cfg.Sources[args[0]]; request.Source == nil {
				return usageErrorf("%s has no source %q; it has %s", c.configPath, args[0], strings.Join(slices.Sorted(maps.Keys(cfg.Sources)), ", "))
			}
			if request.Day, err = parseDay("bdate", day); err != nil {
				return err
			}
			if request.KnownAt, err = parseInstant("known-at", knownAt); err != nil {
				return err
			}
			for _, path := range args[1:] {
				info, err := os.Stat(path)
				if err != nil {
					return usageError{err}
				}
				if info.IsDir() {
					return usageErrorf("%[1]s is a folder; name its files, as in %[1]s/*.csv", strings.TrimRight(path, "/"))
				}
			}
			return c.withApp(command.Context(), cfg, func(a *app.App) error { return a.Load(command.Context(), request, args[1:], c.report) })
		},
	}
	command.Flags().StringVar(&day, "bdate", "", "the delivery's business `day` (default: the date in the file's name, else today)")
	command.Flags().StringVar(&knownAt, "known-at", "", "the load's technical `time`, UTC unless it has an offset (default: now)")
	command.Flags().BoolVar(&request.Force, "force", false, "accept an empty full load, a mass delete or changed columns")
	return command
}
