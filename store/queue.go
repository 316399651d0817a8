package store

// Lane is what queued runs have in common when they would all wait for the same
// things, so that the oldest few can stand for the rest.
type Lane struct {
	Definition string `db:"definition"`
	Tenant     string `db:"tenant"`
	Priority   int    `db:"priority"`
}

// Lane returns the run's lane.
func (r *Run) Lane() Lane { return Lane{r.Definition, r.Tenant, r.Priority} }

// inLane is the condition of the index runs_by_lane: queued, and not held.
const inLane = "started_at IS NULL AND finished_at IS NULL AND NOT held"

// Lanes returns the lanes that have runs.
func (tx *Tx) Lanes() []Lane {
	return selectAll[Lane](tx, "SELECT DISTINCT definition, tenant, priority FROM runs WHERE "+inLane)
}

// LaneRuns returns the oldest runs of a lane, from an id on.
func (tx *Tx) LaneRuns(l Lane, fromID int64, limit int) []*Run {
	return selectAll[*Run](tx, "SELECT * FROM runs WHERE definition = ? AND tenant = ? AND priority = ? AND id >= ? AND "+inLane+
		" ORDER BY id LIMIT ?", l.Definition, l.Tenant, l.Priority, fromID, limit)
}

// QueuedRuns counts each tenant's queued runs.
func (tx *Tx) QueuedRuns() map[string]int {
	type count struct {
		Tenant string `db:"tenant"`
		Runs   int    `db:"runs"`
	}
	counts := map[string]int{}
	for _, c := range selectAll[count](tx, "SELECT tenant, count(*) AS runs FROM runs WHERE status = 'queued' GROUP BY tenant") {
		counts[c.Tenant] = c.Runs
	}
	return counts
}

// SeriesRuns returns the unfinished runs that belong to a series, with only
// their ID, Status, Held, Series and SeriesLimit.
func (tx *Tx) SeriesRuns() []*Run {
	return selectAll[*Run](tx, `SELECT id, status, held, series, series_limit FROM runs
		WHERE status IN ('queued', 'running') AND series IS NOT NULL ORDER BY id`)
}

// PoolStart is the start of a job in a pool that has a rate.
type PoolStart struct {
	Pool      string `db:"pool"`
	StartedAt Time   `db:"started_at"`
}

var insertPoolStarts = newBulk("INSERT INTO pool_starts ({columns}) {rows}", 0, "pool text, started_at timestamptz")

// AddPoolStart records a start.
func (tx *Tx) AddPoolStart(s PoolStart) {
	tx.add(insertPoolStarts, s.Pool, s.StartedAt)
	if tx.journals() {
		tx.outgoing.PoolStarts = append(tx.outgoing.PoolStarts, s)
	}
}

// PoolStarts returns the recorded starts, oldest first.
func (tx *Tx) PoolStarts() []PoolStart {
	return selectAll[PoolStart](tx, "SELECT * FROM pool_starts ORDER BY pool, started_at")
}

// ForgetPoolStarts deletes a pool's starts before a time.
func (tx *Tx) ForgetPoolStarts(pool string, before Time) {
	tx.exec("DELETE FROM pool_starts WHERE pool = ? AND started_at < ?", pool, before)
}
