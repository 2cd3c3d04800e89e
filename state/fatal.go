package state

import pebbleerrors "github.com/cockroachdb/errors"

// Fatalf ends the process as Pebble expects, but says only the parts of the message that Pebble marks as safe.
func (q quiet) Fatalf(format string, args ...any) {
	q.Logger.Fatalf("the state cache has failed; check its disk, or delete its folder: %s", pebbleerrors.Redact(pebbleerrors.Newf(format, args...)))
}
