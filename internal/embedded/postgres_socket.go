package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	postgresSocket = ".s.PGSQL." + postgresPort
	maxSocketPath  = 103 // on macOS; Linux allows 107
)

// shortSocketDir returns a path by which clients can reach the socket in
// dataDir: dataDir itself, or else a link to it in the temporary folder. The
// link gives nobody access, since permissions are checked along its target.
func shortSocketDir(dataDir string) (string, error) {
	if usableAsHost(dataDir) {
		return dataDir, nil
	}
	// The name is fixed, so the link of a killed command is used again.
	sum := sha256.Sum256([]byte(dataDir))
	name := fmt.Sprintf("redstream-%d-%x", os.Geteuid(), sum[:8])
	link := filepath.Join(os.TempDir(), name)
	if !usableAsHost(link) {
		link = filepath.Join("/tmp", name)
	}
	if err := os.Symlink(dataDir, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("the path does not fit a socket, and a short link to it failed; set TMPDIR to a folder that you can write to: %w", err)
	}
	info, err := os.Lstat(link)
	if err != nil {
		return "", err
	}
	if target, _ := os.Readlink(link); target != dataDir || ownerOf(info) != os.Geteuid() {
		return "", fmt.Errorf("%s is in the way of the link to the socket: remove it, or set TMPDIR to another folder", link)
	}
	return link, nil
}

// usableAsHost also refuses commas, which clients read as a list of hosts.
func usableAsHost(dir string) bool {
	return filepath.IsAbs(dir) && len(filepath.Join(dir, postgresSocket)) <= maxSocketPath && !strings.Contains(dir, ",")
}

func removeSocketLink(socketDir, dataDir string) error {
	if socketDir == "" || socketDir == dataDir {
		return nil
	}
	return removeIfPresent(socketDir)
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func ownerOf(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid)
	}
	return -1
}
