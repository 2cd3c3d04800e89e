package main

import (
	"github.com/spf13/cobra"

	"redstream/internal/app"
)

func (c *cli) runCommand() *cobra.Command {
	var options app.RunOptions
	command := &cobra.Command{
		Use:   "run",
		Short: "Historise dropped files and Debezium topics as they come",
		Long:  "Historise dropped files and Debezium topics as they come. Start more workers with the\nsame configuration, each with its own --state-dir.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Report = c.logLoad; options.Once {
				options.Report = c.report
			}
			return c.withProject(command.Context(), func(a *app.App) error { return a.Run(command.Context(), options) })
		},
	}
	command.Flags().BoolVar(&options.Once, "once", false, "stop when all that was waiting is historised")
	command.Flags().StringVar(&options.StateDir, "state-dir", "", "the `folder` of this worker's cache (default .redstream/state)")
	return command
}
