package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const oldestPostgres = 14

// postgresInstallations are where packages put the programs, outside PATH.
var postgresInstallations = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var postgresVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findPostgres returns the folder of the server's programs in the given major
// version. With 0 it takes any that is new enough.
func findPostgres(ctx context.Context, account postgresAccount, major int) (string, error) {
	var unfit []string
	for _, dir := range postgresCandidates() {
		found, err := installedMajorVersion(ctx, account, dir)
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case account.uid != 0 && (errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EINVAL)):
			return "", fmt.Errorf("%w; this container lets root become no other user: start it as one, or set postgres: in redstream.yaml", err)
		case err != nil:
			unfit = append(unfit, err.Error())
		case found == major, major == 0 && found >= oldestPostgres:
			return dir, nil
		default:
			unfit = append(unfit, fmt.Sprintf("%s has version %d", dir, found))
		}
	}
	return "", missingPostgres(major, unfit)
}

// postgresCandidates lists the folders that hold a server: those on PATH, then
// the newest first.
func postgresCandidates() []string {
	places := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range postgresInstallations {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		places = append(places, matches...)
	}
	var dirs []string
	for _, place := range places {
		program, err := filepath.EvalSymlinks(filepath.Join(place, "postgres"))
		if dir := filepath.Dir(program); err == nil && filepath.IsAbs(place) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func installedMajorVersion(ctx context.Context, account postgresAccount, dir string) (int, error) {
	// initdb has the server's version, and loads fewer libraries to say so.
	initdb := filepath.Join(dir, "initdb")
	output, err := account.command(ctx, initdb, "--version").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return 0, fmt.Errorf("%s fails: %s", initdb, strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil && account.uid != 0 {
		return 0, fmt.Errorf("PostgreSQL does not run as root, and as user %d: %w", account.uid, err)
	}
	if err != nil {
		return 0, err
	}
	match := postgresVersion.FindSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("%s does not tell its version", initdb)
	}
	return strconv.Atoi(string(match[1]))
}

func missingPostgres(major int, unfit []string) error {
	need := fmt.Sprintf("no PostgreSQL server of version %d or newer was found", oldestPostgres)
	packages := "apt install postgresql, dnf install postgresql-server, brew install postgresql@17"
	if major != 0 {
		need = fmt.Sprintf("the data was made by PostgreSQL %d, which was not found", major)
		packages = fmt.Sprintf("apt install postgresql-%[1]d, dnf install postgresql%[1]d-server, brew install postgresql@%[1]d", major)
	}
	message := fmt.Sprintf("%s: install it (%s), put its bin folder on PATH, or set postgres: in redstream.yaml to the URL of a server", need, packages)
	return errors.New(strings.Join(append([]string{message}, unfit...), "\n  "))
}
