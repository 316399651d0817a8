package store

import "context"

// PresentNode is a node that has not left.
type PresentNode struct {
	Node
	// Expired is true if its lease has run out by the database's clock.
	Expired bool `db:"expired"`
}

// PresentNodes returns the nodes that have not left or been given up, oldest first.
func (r *Reader) PresentNodes(ctx context.Context) ([]PresentNode, error) {
	return readAll[PresentNode](ctx, r,
		"SELECT *, expires_at IS NOT NULL AND expires_at < CURRENT_TIMESTAMP AS expired FROM nodes WHERE left_at IS NULL ORDER BY id")
}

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

// RecentPoolStarts returns the recorded starts, oldest first.
func (r *Reader) RecentPoolStarts(ctx context.Context) ([]PoolStart, error) {
	return readAll[PoolStart](r.manyRows(ctx), r, "SELECT * FROM pool_starts ORDER BY pool, started_at")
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
	return readAll[QueuedCount](ctx, r, "SELECT tenant, count(*) AS runs FROM runs WHERE status = 'queued' GROUP BY tenant")
}

// LastRunID returns the id of the newest run there has been. Runs are committed
// in the order of their ids.
func (r *Reader) LastRunID(ctx context.Context) (int64, error) {
	return readOne[int64](ctx, r, "SELECT last_run_id FROM engine")
}

// OpenDeadlines returns the unfinished runs after an id whose deadline nothing
// has been said of. An owner, unless zero, chooses only that node's own.
func (r *Reader) OpenDeadlines(ctx context.Context, after int64, owner Ref) ([]int64, error) {
	var c conditions
	c.add(true, "status IN ('queued', 'running') AND id > ? AND deadline_at IS NOT NULL AND deadline_state IS NULL", after)
	c.add(owner != 0, "owner_id = ?", owner)
	return readAll[int64](r.manyRows(ctx), r, "SELECT id FROM runs"+c.where(), c.args...)
}
