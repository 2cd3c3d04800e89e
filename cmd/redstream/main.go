// Redstream keeps the bitemporal history of an organisation's data in PostgreSQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"redstream/internal/app"
	"redstream/internal/catalog"
	"redstream/internal/config"
	"redstream/internal/pg"
	"redstream/internal/query"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A later signal has its usual effect. One at once is only an echo: timeout(1) sends two.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	// A closed pipe must be an error, not the end, or the private server would be left running.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// usageError is a mistake in the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// cli is what the commands share.
type cli struct {
	configPath     string
	stdout, stderr io.Writer
	log            *slog.Logger
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	stdout = output{stdout}
	c := &cli{stdout: stdout, stderr: stderr, log: slog.New(slog.NewTextHandler(stderr, nil))}
	parsed := false
	root := &cobra.Command{
		Use:              "redstream",
		Short:            "Keep the bitemporal history of your data in PostgreSQL",
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { parsed = true },
	}
	root.PersistentFlags().StringVar(&c.configPath, "config", config.FileName, "the configuration `file`")
	root.AddCommand(c.demoCommand(), c.runCommand(), c.loadCommand(),
		c.sqlCommand(), c.historyCommand(), c.asofCommand(), c.diffCommand(), c.verifyCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil || errors.Is(err, errReaderGone):
		return 0
	case !parsed:
		c.warnf("%v\nSee `%s --help`.", err, command.CommandPath())
		return exitUsage
	case !errors.Is(err, app.ErrHeld):
		c.warnf("%v", err)
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	_, usage := errors.AsType[usageError](err)
	_, misconfigured := errors.AsType[*config.Error](err)
	_, conflict := errors.AsType[*catalog.ConflictError](err)
	_, badRequest := errors.AsType[*query.RequestError](err)
	if usage || badRequest || misconfigured || conflict || errors.Is(err, pg.ErrBadURL) {
		return exitUsage
	}
	return exitFailed
}

// withProject is withApp for the configuration that --config names.
func (c *cli) withProject(ctx context.Context, use func(*app.App) error) error {
	cfg, err := config.Load(c.configPath)
	if err != nil {
		return err
	}
	return c.withApp(ctx, cfg, use)
}

// withApp opens the configured database for the length of use.
func (c *cli) withApp(ctx context.Context, cfg *config.Config, use func(*app.App) error) error {
	a, err := app.Open(ctx, cfg, c.log)
	if err != nil {
		return err
	}
	err = use(a)
	if closeErr := a.Close(); closeErr != nil {
		c.warnf("%v", closeErr)
	}
	return err
}
