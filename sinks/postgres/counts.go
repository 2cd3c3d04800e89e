package postgres

// Counts returns the rows that a finished target has opened and closed, and the replayed events that it has dropped.
func (t *Target) Counts() (opened, closed, replays int64) { return t.opened, t.closed, t.replays }
