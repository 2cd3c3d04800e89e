package embedded

import (
	"errors"
	"os"
	"syscall"
)

// lockFile is an advisory lock. Unlike gofrs/flock it keeps its file open, so
// that a child can inherit the lock and it works after the folder is deleted.
type lockFile struct{ file *os.File }

func openLockFile(path string) (*lockFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &lockFile{file}, nil
}

// tryLock takes the lock exclusively, if nobody else holds it.
func (l *lockFile) tryLock() (bool, error) {
	err := l.flock(syscall.LOCK_EX)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// isFree reports whether nobody else holds the lock.
func (l *lockFile) isFree() (bool, error) {
	if locked, err := l.tryLock(); !locked {
		return false, err
	}
	return true, l.unlock()
}

func (l *lockFile) share() error  { return l.flock(syscall.LOCK_SH) }
func (l *lockFile) unlock() error { return l.flock(syscall.LOCK_UN) }

// release unlocks and closes. Closing alone would leave the lock with any
// child that another goroutine has forked and that has yet to exec.
func (l *lockFile) release() {
	if l != nil {
		_ = l.unlock()
		_ = l.file.Close()
	}
}

func (l *lockFile) flock(how int) error {
	if err := syscall.Flock(int(l.file.Fd()), how|syscall.LOCK_NB); err != nil {
		return &os.PathError{Op: "lock", Path: l.file.Name(), Err: err}
	}
	return nil
}
