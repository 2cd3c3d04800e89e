package file

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const copyPrefix = ".copy-"

// Copy collects the bytes of a file that is loaded from elsewhere, so that the
// archive holds exactly what was read.
type Copy struct {
	folders *Folders
	name    string
	file    *os.File
	// inUse tells this copy from those of killed commands.
	inUse    *flock.Flock
	unsynced int
	writeErr error
}

// NewCopy starts a copy that Archive will store under the base of name. It
// also removes the copies that killed commands left. The caller must call
// Archive or Discard.
func (f *Folders) NewCopy(name string) (*Copy, error) {
	path := filepath.Join(f.work, copyPrefix+rand.Text()+inTransit)
	c := &Copy{folders: f, name: filepath.Base(name), inUse: copyLock(path)}
	err := f.locked(func() (err error) {
		f.removeAbandonedCopies()
		if c.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return err
		}
		return c.inUse.Lock()
	})
	if err != nil {
		c.Discard()
		return nil, fmt.Errorf("copy %s for the archive: %w", c.name, err)
	}
	return c, nil
}

// A large copy goes to the disk as it grows, so that Archive has little left to wait for.
const writeBackBytes = 16 << 20

// Write adds to the copy. After an error, Archive fails too.
func (c *Copy) Write(p []byte) (int, error) {
	n, err := c.file.Write(p)
	if c.unsynced += n; c.unsynced >= writeBackBytes {
		c.unsynced = 0
		startWriteBack(c.file)
	}
	if err != nil {
		c.writeErr = err
		return n, fmt.Errorf("copy %s for the archive: %w", c.name, err)
	}
	return n, nil
}

// Archive makes the copy durable, moves it as Folders.Archive does and returns
// its path. If that fails, the copy is discarded.
func (c *Copy) Archive() (string, error) {
	defer c.Discard()
	if err := errors.Join(c.writeErr, c.file.Sync(), c.file.Close()); err != nil {
		return "", fmt.Errorf("archive %s: %w", c.name, err)
	}
	return c.folders.archiveAs(c.file.Name(), c.name)
}

// HasNamesake reports whether the archive has a file of the copy's name.
func (c *Copy) HasNamesake() bool {
	_, err := os.Lstat(filepath.Join(c.folders.archive, c.name))
	return err == nil
}

// Discard removes the copy. After Archive it does nothing, so it can be deferred.
func (c *Copy) Discard() {
	// Whatever cannot be removed now is tried again by the next NewCopy.
	_ = c.file.Close()
	_ = os.Remove(c.inUse.Path())
	_ = c.inUse.Unlock()
}

func copyLock(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDWR)) }

// removeAbandonedCopies does what it can: litter must not stop a load.
func (f *Folders) removeAbandonedCopies() {
	entries, _ := os.ReadDir(f.work)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), copyPrefix) || !strings.HasSuffix(entry.Name(), inTransit) {
			continue
		}
		lock := copyLock(filepath.Join(f.work, entry.Name()))
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = os.Remove(lock.Path())
			_ = lock.Unlock()
		}
	}
}
