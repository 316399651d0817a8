package store

import "context"

// RunningTask is a job on a worker, with what its run says of it.
type RunningTask struct {
	RunID     int64  `db:"run_id"`
	Job       string `db:"job"`
	Attempt   int    `db:"attempt"`
	NodeID    Ref    `db:"node_id"`
	StartedAt Time   `db:"started_at"`
	Lane
	Workflow  string `db:"workflow"`
	JobsEnded int    `db:"jobs_ended"`
}

// RunningTasks returns the jobs that are on workers, oldest first.
func (r *Reader) RunningTasks(ctx context.Context) ([]RunningTask, error) {
	// CROSS JOIN keeps SQLite from going through the runs first.
	return readAll[RunningTask](ctx, r, `SELECT t.run_id, t.job, t.attempt, t.node_id, t.started_at,
		r.definition, r.tenant, r.priority, r.workflow, r.jobs_ended FROM tasks t CROSS JOIN runs r
		WHERE r.id = t.run_id AND t.state = 'running' AND t.job <> '' ORDER BY t.started_at, t.run_id, t.job`)
}

// QueuedCount counts queued runs that have something in common.
type QueuedCount struct {
	Lane
	Runs int `db:"runs"`
}

// QueuedAhead counts, by lane, the queued runs that would get workers before a
// run or, being another tenant's, beside it.
func (r *Reader) QueuedAhead(ctx context.Context, run *Run, lanes int) ([]QueuedCount, error) {
	return readAll[QueuedCount](ctx, r, "SELECT definition, tenant, priority, count(*) AS runs FROM runs WHERE "+inLane+
		" AND (tenant <> ? OR priority > ? OR priority = ? AND id < ?) GROUP BY definition, tenant, priority ORDER BY count(*) DESC LIMIT ?",
		run.Tenant, run.Priority, run.Priority, run.ID, lanes)
}

// QueuedByTenant counts each tenant's queued runs.
func (r *Reader) QueuedByTenant(ctx context.Context) ([]QueuedCount, error) {
	return readAll[QueuedCount](ctx, r, countQueued)
}
