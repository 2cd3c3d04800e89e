package publish

import (
	"context"

	"redstream/internal/pg"
)

// turns bounds how many goroutines do something at once.
type turns chan struct{}

// A lease keeps a connection of the pool, and its holder may need a second. With
// many sources, leases could take them all, and wait for each other for ever.
var (
	routerTurns = make(turns, 2*pg.Parallelism())
	cutTurns    = make(turns, 2)
)

func (t turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turns) giveBack() { <-t }
