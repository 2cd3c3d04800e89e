package file

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// OpenForWriting reports whether some program has a file open for writing. It
// can tell only on a local disk, and only if the user owns the file or is root.
func OpenForWriting(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // which also ends the lease
	// A network file system refuses leases for reasons of its own.
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &system); err != nil || slices.Contains(remote, uint32(system.Type)) {
		return false
	}
	// The kernel refuses a read lease while there is a writer.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

// startWriteBack has the kernel begin to write a file out. A later Sync reports any failure.
func startWriteBack(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
