package store

// AddUnfollowed leaves a run for a daemon to start the workflows that come after it.
func (tx *Tx) AddUnfollowed(runID int64) {
	tx.exec("INSERT INTO unfollowed_runs VALUES (?) ON CONFLICT DO NOTHING", runID)
	tx.TellAll(NewsUnfollowed)
}

// TakeUnfollowed returns the oldest of those runs, which are then no longer among them.
func (tx *Tx) TakeUnfollowed(limit int) []*Run {
	ids := changeAll[int64](tx, `WITH taken AS MATERIALIZED (SELECT run_id FROM unfollowed_runs ORDER BY run_id LIMIT ? {lock})
		DELETE FROM unfollowed_runs WHERE run_id IN (SELECT run_id FROM taken) RETURNING run_id`, limit)
	if len(ids) == 0 {
		return nil
	}
	return selectAll[*Run](tx, "SELECT * FROM runs WHERE id {in} ORDER BY id", ids)
}
