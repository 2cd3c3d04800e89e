//go:build !linux

package file

import "os"

// OpenForWriting reports false: only Linux can tell.
func OpenForWriting(string) bool { return false }

func startWriteBack(*os.File) {}
