package publish

import (
	"context"

	"redstream/internal/loads"
)

// prepare readies a domain whose lease has just been taken, and the stage, for each other.
func (e *Env) prepare(ctx context.Context, lease *loads.Lease) error {
	// Otherwise a drain could miss a partition that another publisher has used.
	if err := e.Stage.Reach(ctx, lease.Available); err != nil {
		return err
	}
	return lease.Spread(ctx, e.Stage.Drain)
}
