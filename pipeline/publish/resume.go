package publish

import (
	"context"
	"fmt"

	"redstream/internal/loads"
	"redstream/record"
)

// dayOf is DeliveryDay, but a resumed delivery that names no day keeps that of its first attempt.
func (e *Env) dayOf(ctx context.Context, request *Request) (day record.Day, dated bool, unreadable, err error) {
	if day, dated, unreadable = DeliveryDay(request, e.Zone); dated || !request.Resumed {
		return day, dated, unreadable, nil
	}
	first, err := loads.FirstAttempt(ctx, e.Pool, request.ID)
	if first != nil {
		day = first.Day
	}
	return day, false, unreadable, err
}

// checkResumed sets the draft's Reason if an attempt has loaded it, or if loading it now would undo a later delivery.
func (e *Env) checkResumed(ctx context.Context, d *draft) error {
	switch since, err := loads.SinceAttempt(ctx, e.Pool, &d.Load); {
	case err != nil:
		return err
	case since.Done != 0:
		d.Status, d.Reason = loads.Repeated, fmt.Sprintf("load %d had stored it before its process ended", since.Done)
	case d.events != nil: // their positions order them
	case since.Full != 0 && d.Full:
		d.Status, d.Reason = loads.Repeated, fmt.Sprintf("it was cut short, and load %d has replaced it", since.Full)
	case since.Other != 0:
		d.Reason = fmt.Sprintf("it was cut short, and load %d has delivered its day since. If its rows are to win over that load's, load it again", since.Other)
	}
	return nil
}
