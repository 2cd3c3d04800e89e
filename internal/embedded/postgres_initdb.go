package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// initialise makes the data folder. It gets its name only once it is complete,
// so an interrupted attempt is never mistaken for data.
func (s *postgresServer) initialise(ctx context.Context, account postgresAccount, binDir string) error {
	unfinished := s.dataDir() + ".new"
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := os.Mkdir(unfinished, 0o700); err != nil {
		return err
	}
	// Text sorts by its bytes, which is fast and survives a new C library;
	// lower() and ILIKE still know the letters beyond ASCII.
	letters := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		letters = "en_US.UTF-8"
	}
	args := []string{"--username=" + postgresUser, "--auth=trust", "--encoding=UTF8", "--locale=C", "--lc-ctype=" + letters}
	if s.settings["fsync"] == "off" {
		args = append(args, "--no-sync")
	}
	cmd := account.command(ctx, filepath.Join(binDir, "initdb"), args...)
	// On SIGTERM initdb ends its current step and clears up.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := s.spawn(cmd, account, unfinished); err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return s.failure("initdb failed")
	}
	if err := os.Rename(unfinished, s.dataDir()); err != nil {
		return err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// dataMajorVersion returns the version of PostgreSQL that made dataDir, or 0
// if there is no such folder.
func dataMajorVersion(dataDir string) (int, error) {
	if _, err := os.Stat(dataDir); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	content, err := os.ReadFile(filepath.Join(dataDir, "PG_VERSION"))
	if errors.Is(err, fs.ErrPermission) {
		return 0, fmt.Errorf("the data belongs to another user: run as that user, or change its owner: %w", err)
	}
	major, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	if major <= 0 {
		return 0, fmt.Errorf("%s has no readable PG_VERSION: restore the folder from a backup, or move it away to start empty", dataDir)
	}
	return major, nil
}
