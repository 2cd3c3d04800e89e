package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// serverGroup is a group that no account is expected to have. Linux lets a
// process trace another, or use its open folders, only if their groups match
// too, so this shuts out other programs that run under the same account.
const serverGroup = 65530

// postgresAccount is who runs PostgreSQL's programs, which refuse to be root.
// The zero value is the current user.
type postgresAccount struct{ uid int }

func choosePostgresAccount(dir, dataDir string) (postgresAccount, error) {
	if os.Geteuid() != 0 {
		return postgresAccount{}, nil
	}
	// One use of sudo must not take the data away from its owner.
	for _, path := range []string{dataDir, dir} {
		if info, err := os.Stat(path); err == nil && ownerOf(info) > 0 {
			return postgresAccount{uid: ownerOf(info)}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, err := strconv.Atoi(found.Uid)
			return postgresAccount{uid: uid}, err
		}
	}
	return postgresAccount{}, errors.New(`PostgreSQL does not run as root, and there is no user "postgres" or "nobody": add one, or run as another user`)
}

// command prepares a program that neither PG* variables nor the terminal's
// Ctrl-C can reach.
func (a postgresAccount) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=/usr/bin:/bin"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if a.uid != 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: serverGroup}
	}
	return cmd
}

// giveData points cmd at the open data folder. Another account may not enter
// the folders above it, so it inherits the open folder and goes in through
// /proc. That needs no capability or namespace, which containers may refuse.
func (a postgresAccount) giveData(cmd *exec.Cmd, data *os.File) error {
	if a.uid == 0 {
		cmd.Env = append(cmd.Env, "PGDATA="+data.Name())
		return nil
	}
	if runtime.GOOS != "linux" {
		return errors.New("PostgreSQL does not run as root: run redstream as another user")
	}
	if err := a.own(data.Name()); err != nil {
		return fmt.Errorf("PostgreSQL does not run as root, and its data cannot be given to user %d; run as another user, or set postgres: in redstream.yaml: %w", a.uid, err)
	}
	const firstExtraFile = 3
	cmd.Env = append(cmd.Env, fmt.Sprintf("PGDATA=/proc/self/fd/%d", firstExtraFile+len(cmd.ExtraFiles)))
	cmd.ExtraFiles = append(cmd.ExtraFiles, data)
	return nil
}

// own hands over a folder that root has made or copied. The folder itself
// comes last, so that an interrupted handover is repeated.
func (a postgresAccount) own(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || ownerOf(info) == a.uid {
		return err
	}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return os.Lchown(path, a.uid, -1)
	})
	if err != nil {
		return err
	}
	return os.Chown(dir, a.uid, -1)
}
