package store

// AddUnfollowed leaves a run for a daemon to start the workflows that come after it.
func (tx *Tx) AddUnfollowed(runID int64) {
	tx.exec("INSERT INTO unfollowed_runs VALUES (?) ON CONFLICT DO NOTHING", runID)
	tx.outgoing.Unfollowed = true
}

// TakeUnfollowed returns the oldest of those runs, which are then no longer among them.
func (tx *Tx) TakeUnfollowed(limit int) []*Run {
	runs := selectAll[*Run](tx, "SELECT * FROM runs WHERE id IN (SELECT run_id FROM unfollowed_runs ORDER BY run_id LIMIT ?) ORDER BY id", limit)
	if len(runs) > 0 {
		tx.exec("DELETE FROM unfollowed_runs WHERE run_id <= ?", runs[len(runs)-1].ID)
	}
	return runs
}
