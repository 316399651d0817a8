package store

import "context"

// Failures is how many runs of a workflow failed.
type Failures struct {
	Workflow string `db:"workflow"`
	Runs     int    `db:"runs"`
}

// FailuresSince counts the runs that stand as failed and ended at since or later, by workflow.
func (r *Reader) FailuresSince(ctx context.Context, since Time) ([]Failures, error) {
	return readAll[Failures](ctx, r, `SELECT workflow, count(*) AS runs FROM runs
		WHERE status = 'failed' AND finished_at >= ? GROUP BY workflow`, since)
}
