package state

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// unsyncedFS never waits for the disk. What a power cut then loses fails
// Pebble's checksums, or leaves an old token, and is rebuilt either way.
//
// Nor does it tell Pebble of a write that fails, as on a full disk: Pebble would
// end the process, or try again for ever while commits and Close wait. It notes the
// failure and drops all later writes. Their files lack their footers, so reading
// them gives errors, never wrong heads, until the store is thrown away.
type unsyncedFS struct {
	vfs.FS
	failed atomic.Pointer[error]
}

// failure returns the error of the first write that failed, or nil.
func (fs *unsyncedFS) failure() error {
	if err := fs.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (fs *unsyncedFS) note(err error) {
	if err != nil {
		fs.failed.CompareAndSwap(nil, new(err))
	}
}

func (fs *unsyncedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if fs.note(err); err != nil {
		file, err = vfs.NewMem().Create("nowhere", category)
	}
	return fs.wrap(file, err)
}

func (fs *unsyncedFS) OpenDir(name string) (vfs.File, error) { return fs.wrap(fs.FS.OpenDir(name)) }

func (fs *unsyncedFS) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return unsyncedFile{file, fs}, nil
}

type unsyncedFile struct {
	vfs.File
	fs *unsyncedFS
}

func (f unsyncedFile) Write(p []byte) (int, error) {
	if f.fs.failure() == nil {
		_, err := f.File.Write(p)
		f.fs.note(err)
	}
	return len(p), nil
}

func (f unsyncedFile) Close() error {
	f.fs.note(f.File.Close())
	return nil
}

func (unsyncedFile) Sync() error                { return nil }
func (unsyncedFile) SyncData() error            { return nil }
func (unsyncedFile) SyncTo(int64) (bool, error) { return true, nil }
