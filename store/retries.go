package store

// Retry is a row of retries: a run that has been retried, some of whose results may
// yet have to be cleared.
type Retry struct {
	RunID  int64  `db:"run_id"`
	Reruns string `db:"reruns"`
}

var (
	upsertRetries = newBulk("INSERT INTO retries ({columns}) {rows} ON CONFLICT (run_id) DO UPDATE SET {overwrite}", 1, "run_id bigint, reruns text")
	deleteRetries = newBulk("WITH v ({columns}) AS ({rows}) DELETE FROM retries WHERE run_id IN (SELECT run_id FROM v)", 0, "run_id bigint")
)

// PutRetry stores a row.
func (tx *Tx) PutRetry(r Retry) { tx.add(upsertRetries, r.RunID, r.Reruns) }

// DeleteRetry deletes a row that was stored before the transaction's last read.
func (tx *Tx) DeleteRetry(runID int64) { tx.add(deleteRetries, runID) }

// Retries returns the rows of some runs.
func (tx *Tx) Retries(runIDs []int64) []Retry {
	return selectAll[Retry](tx, "SELECT * FROM retries WHERE run_id {in}", runIDs)
}

// Retrospect is what a retry goes by.
type Retrospect struct {
	// Setbacks has the Job, Status and Tolerated of the jobs that did not succeed.
	Setbacks []*Result
	// LeftOut has the jobs with past attempts and no result, with their last attempt's number as Attempts.
	LeftOut []*Result
}

// Retrospects returns that of each of some runs.
func (tx *Tx) Retrospects(runIDs []int64) map[int64]*Retrospect {
	var setbacks, leftOut []*Result
	tx.read(into(&setbacks, tx.store.bind("SELECT run_id, job, status, tolerated FROM results WHERE run_id {in} AND item IS NULL AND status <> 'succeeded'", []any{runIDs})),
		into(&leftOut, tx.store.bind(`SELECT run_id, job, max(attempt) AS attempts FROM past_attempts p WHERE run_id {in}
			AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = p.run_id AND job = p.job) GROUP BY run_id, job`, []any{runIDs})))
	byRun := make(map[int64]*Retrospect, len(runIDs))
	for _, id := range runIDs {
		byRun[id] = &Retrospect{}
	}
	for _, r := range setbacks {
		byRun[r.RunID].Setbacks = append(byRun[r.RunID].Setbacks, r)
	}
	for _, r := range leftOut {
		byRun[r.RunID].LeftOut = append(byRun[r.RunID].LeftOut, r)
	}
	return byRun
}
