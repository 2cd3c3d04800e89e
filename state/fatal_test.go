package state

import (
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

type lastWords struct {
	pebble.Logger
	said string
}

func (l *lastWords) Fatalf(format string, args ...any) { l.said = fmt.Sprintf(format, args...) }

func TestAFatalMessageHasNoKeys(t *testing.T) {
	log := &lastWords{}
	quiet{log}.Fatalf("bound violation: %s, %q: %v", "hunter2", []byte("hunter2"), &fs.PathError{Op: "write", Path: "MANIFEST", Err: syscall.ENOSPC})
	if strings.Contains(log.said, "hunter2") || !strings.Contains(log.said, "bound violation") || !strings.Contains(log.said, "no space left") {
		t.Error(log.said)
	}
}
