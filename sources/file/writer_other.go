//go:build !linux

package file

// OpenForWriting reports false: only Linux can tell.
func OpenForWriting(string) bool { return false }
