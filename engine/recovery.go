package engine

import (
	"slices"

	"github.com/workflowd/workflowd/internal/dispatch"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// catchUp returns a state that matches the database as tx finds it. It only
// records rows and fills the worklist: the decisions that follow from them are
// made by resolve, as they are for rows that this node writes.
func (l *commitLoop) catchUp(tx *store.Tx, f flags) *state {
	st := l.state
	if st == nil || tx.Lost {
		return l.rebuild(tx)
	}
	st.tx, st.now = tx, l.clock.now()
	tx.Publish = len(st.peers) > 0
	if tx.Incoming.NodesChanged || f&ticked != 0 && l.store.Shared() {
		st.readNodes()
	}
	st.takeIn(&tx.Incoming)
	if f&reloaded != 0 || st.unlisted {
		st.syncRegistry()
	}
	return st
}

// rebuild reads the state afresh. Jobs that this process is still running are
// matched to their tasks again, or stopped if those have moved on.
func (l *commitLoop) rebuild(tx *store.Tx) *state {
	cfg := l.config.Load()
	st := &state{
		commitLoop: l, tx: tx, now: l.clock.now(), cfg: cfg,
		plans: map[string]*plan{}, runs: map[int64]*run{}, ready: dispatch.New[*vertex](cfg),
		parked: map[*vertex]struct{}{}, series: map[store.Text]*series{},
	}
	st.join()
	st.readQueue()
	if l.options.Solo {
		st.syncRegistry()
		st.load(tx.OwnedRuns(st.self.ID)...)
	} else {
		st.nextDue, st.unfollowed = tx.NextDue(), true
		for _, row := range tx.SeriesRuns() {
			st.noteSeries(row)
		}
		st.readSchedules()
		st.syncRegistry()
		st.load(tx.RunningRuns()...)
	}
	for _, start := range tx.PoolStarts() {
		st.ready.Started(start.Pool, start.StartedAt.Std())
	}
	for _, ex := range l.workers.all() {
		st.reattach(ex)
	}
	for _, id := range l.endings.awaited() {
		if row := st.row(id); row != nil && row.Status.Ended() {
			st.effects.ended = append(st.effects.ended, row.Public())
		}
	}
	return st
}

func (st *state) reattach(ex *execution) {
	st.ready.Hold(ex.needs, true)
	ex.vertex = nil
	if r := st.runs[ex.info.RunID]; r != nil {
		if v := r.find(ex.info.Job); v != nil && v.result == nil && ex.isCurrent(v.task, st.self.ID) {
			v.execution, ex.vertex = ex, v
			return
		}
	}
	st.stopAfterCommit(ex, errStale)
}

// load brings unfinished runs into memory, with their results and tasks.
func (st *state) load(rows ...*store.Run) {
	var begun []int64
	for _, row := range rows {
		if r := st.project(row); r != nil && row.Status != job.Queued {
			begun, r.unread = append(begun, row.ID), true
		}
	}
	const runsAtOnce = 1000
	for ids := range slices.Chunk(begun, runsAtOnce) {
		st.replay(st.tx.Tasks(ids), st.tx.Results(ids), false)
	}
}

// project makes the memory of a run of which nothing has been recorded yet: a
// dependency listener for each job, and a trigger for each that needs nothing.
func (st *state) project(row *store.Run) *run {
	p := st.planOf(row.Definition)
	if p == nil {
		return nil
	}
	if old := st.runs[row.ID]; old != nil {
		st.forget(old)
	}
	g := p.graph
	r := &run{Run: row, plan: p, graph: g, jobs: make([]vertex, len(g.Jobs)), open: len(g.Jobs), remaining: st.rank(p), strays: row.Retries > 0}
	r.undoing = newUndoing(g)
	for i := range r.jobs {
		j := &g.Jobs[i]
		r.jobs[i] = vertex{run: r, job: j, index: int32(i), item: -1, listener: listener.NewDependency(j.Rule(), int32(len(g.Up[i])))}
	}
	p.runs++
	st.runs[row.ID] = r
	st.enterLane(r)
	if row.Opening {
		r.opening = &vertex{run: r, job: &openingJob, index: -1, item: -1}
		st.trigger(r.opening)
	}
	for _, i := range g.Order {
		if len(g.Up[i]) > 0 {
			break
		}
		st.trigger(&r.jobs[i])
	}
	return r
}

// replay records tasks and results that are in the database already.
func (st *state) replay(tasks []*store.Task, results []*store.Result, news bool) {
	find := func(runID int64, name string) *vertex {
		if r := st.runs[runID]; r != nil {
			if v := r.find(name); v != nil && v.result == nil {
				return v
			}
		}
		return nil
	}
	for _, t := range tasks {
		if v := find(t.RunID, t.Job); v != nil {
			st.adoptTask(v, t)
			if news {
				st.emitTask(v, "", true)
			}
		}
	}
	for _, result := range results {
		if v := find(result.RunID, result.Job); v != nil {
			st.record(v, result)
			if news {
				st.learn(v, result)
				st.emitResult(v, result, true)
			}
		}
	}
}

// adoptTask replaces v's task with one that was read from the database.
func (st *state) adoptTask(v *vertex, t *store.Task) {
	st.withdraw(v)
	v.task = t
	if v != v.run.opening {
		st.leaveLane(v.run)
	}
	if t.State == store.TaskRunning && t.NodeID != st.self.ID {
		v.remote = true
		st.ready.Hold(v.needs(), false)
	}
	st.touch(v)
}

// takeIn records what other nodes have committed.
func (st *state) takeIn(c *store.Changes) {
	for tenant, change := range c.Queued {
		st.queued.add(tenant, change)
	}
	for _, start := range c.PoolStarts {
		st.ready.Started(start.Pool, start.StartedAt.Std())
	}
	for _, workflow := range c.Calls {
		st.notifier.fallBehind(workflow)
	}
	st.takeInSchedules(c)
	st.unfollowed = st.unfollowed || c.Unfollowed && !st.options.Solo
	if len(c.Runs)+len(c.Tasks)+len(c.Results) == 0 {
		return
	}
	// Only the last version of each run counts.
	last := make(map[int64]*store.Run, len(c.Runs))
	for _, row := range c.Runs {
		last[row.ID] = row
	}
	var reread, ended []*store.Run
	for _, row := range c.Runs {
		r := st.runs[row.ID]
		switch {
		case last[row.ID] != row || st.options.Solo && r == nil && row.OwnerID != st.self.ID:
			continue
		case row.Status.Ended():
			ended = append(ended, row)
		case slices.Contains(c.Reopened, row.ID):
			reread = append(reread, row)
		default:
			st.takeInRun(r, row)
		}
		st.note(row)
	}
	for _, row := range reread {
		if r := st.runs[row.ID]; r != nil {
			st.forget(r)
		}
		st.emitRun(RunStarted, row, true)
	}
	st.replay(c.Tasks, c.Results, true)
	for _, row := range ended {
		if r := st.runs[row.ID]; r != nil {
			st.forget(r)
		}
		st.effects.ended = append(st.effects.ended, row.Public())
		st.emitRun(RunEnded, row, true)
	}
	st.load(reread...)
}

// takeInRun records another node's change to an unfinished run. One that is not
// in memory was queued when this node last heard of it, and so had no results.
func (st *state) takeInRun(r *run, row *store.Run) {
	switch {
	case r == nil && row.Status == job.Queued:
		st.emitRun(RunQueued, row, true)
		st.enqueue(row)
		return
	case r == nil:
		st.emitRun(RunStarted, row, true)
		st.project(row)
		return
	}
	before := r.Run
	r.Run = row
	if before.Status != row.Status {
		st.emitRun(RunStarted, row, true)
	}
	if r.opening != nil && !row.Opening {
		st.closeOpening(r)
	}
	if before.Halt != row.Halt || before.Cancels != row.Cancels || before.OwnerID != row.OwnerID {
		st.touchAll(r)
	}
}

// forget drops a run from memory.
func (st *state) forget(r *run) {
	for v := range r.unsettled {
		st.withdraw(v)
		v.triggered = false
	}
	st.leaveLane(r)
	r.plan.runs--
	delete(st.runs, r.ID)
}

func (st *state) forgetIfEnded(id int64) {
	if r := st.runs[id]; r != nil && r.Status.Ended() {
		st.forget(r)
	}
}
