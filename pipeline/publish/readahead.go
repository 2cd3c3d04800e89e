package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// errReading marks a failure to get a file's bytes, which says nothing about its content.
var errReading = errors.New("reading the file")

const readAheadBytes = 128 << 10

// readAhead reads input on another processor, so that hashing and archiving it
// do not hold up the parser. input is not used once stop has returned.
func readAhead(ctx context.Context, input io.Reader) (_ io.Reader, stop func()) {
	out, in := io.Pipe()
	cancel := context.AfterFunc(ctx, func() { in.CloseWithError(fmt.Errorf("%w: %w", errReading, context.Cause(ctx))) })
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := io.CopyBuffer(in, input, make([]byte, readAheadBytes))
		if err != nil {
			err = fmt.Errorf("%w: %w", errReading, err)
		}
		in.CloseWithError(err)
	}()
	return out, func() {
		cancel()
		out.CloseWithError(nil)
		<-done
	}
}
