package store

// Retry is a row of retries: a run that has been retried, some of whose results may
// yet have to be cleared.
type Retry struct {
	RunID  int64  `db:"run_id"`
	Reruns string `db:"reruns"`
}

// PutRetry stores a row.
func (tx *Tx) PutRetry(r Retry) {
	tx.exec("INSERT INTO retries (run_id, reruns) VALUES (?, ?) ON CONFLICT (run_id) DO UPDATE SET reruns = excluded.reruns", r.RunID, r.Reruns)
}

// DeleteRetry deletes a row.
func (tx *Tx) DeleteRetry(runID int64) { tx.exec("DELETE FROM retries WHERE run_id = ?", runID) }

// Retries returns the rows of some runs.
func (tx *Tx) Retries(runIDs []int64) []Retry {
	return selectAll[Retry](tx, "SELECT * FROM retries WHERE run_id {in}", runIDs)
}

// Setbacks returns the Job, Status and Tolerated of a run's jobs that did not succeed.
func (tx *Tx) Setbacks(runID int64) []*Result {
	return selectAll[*Result](tx, "SELECT job, status, tolerated FROM results WHERE run_id = ? AND item IS NULL AND status <> 'succeeded'", runID)
}
