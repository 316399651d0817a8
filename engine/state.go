package engine

import (
	"encoding/json"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/dispatch"
	"github.com/workflowd/workflowd/internal/pqueue"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// state is the commit loop's projection of the database. Only the loop touches
// it, and after a failed commit it is thrown away whole.
type state struct {
	*commitLoop
	// tx is the open transaction, and now is its time.
	tx      *store.Tx
	now     store.Time
	effects effects

	cfg *config.Config
	// registered has this node's workflows by name, and plans all in use by hash.
	registered map[string]*plan
	plans      map[string]*plan
	membership
	roster roster
	owing  owing
	// reviewCallsAt is when to look again at who owes listeners what.
	reviewCallsAt store.Time

	// runs has every running run, and the first few queued runs of each lane.
	runs  map[int64]*run
	ready *dispatch.Queue[*vertex]
	// parked has the triggered jobs that this node cannot take, for want of their
	// code or because their run is another node's own.
	parked map[*vertex]struct{}
	timers pqueue.Queue[*timer]
	// nextDue is no later than the earliest DueAt of any run, or zero if none has one.
	nextDue store.Time
	// sweptAt is the time of the last tick.
	sweptAt store.Time

	backlog
	series    map[store.Text]*series
	schedules scheduleSet
	// unfollowed is true if runs may have been left for this node to follow.
	unfollowed bool

	// What resolve has yet to look at.
	worklist      []*vertex
	toRead        []int64
	changedSeries []*series
	hungryLanes   []*lane
}

// run is an unfinished run in memory.
type run struct {
	*store.Run
	plan  *plan
	graph *job.Graph
	// jobs has a vertex for each job of the graph.
	jobs []vertex
	// opening stands for the call of the run listeners, while that is due.
	opening *vertex
	// undoing is nil unless some job undoes another.
	undoing *undoing
	// remaining ranks the jobs. It is nil if the graph leaves no choice.
	remaining []time.Duration
	// open counts the jobs without a result, and items all the items.
	open, items int
	// lastEnd is the latest end of a job, which a clock set back may put after now.
	lastEnd store.Time
	// unread is true if the supervisor may have results to read.
	unread bool
	// strays is true if a retry may have left tasks for items that no longer exist.
	strays bool
	// lane is set until the first job begins.
	lane *lane
}

// vertex is one job, or one item of a for_each job, in one run.
type vertex struct {
	run *run
	job *job.Job
	// index is the job's number in the graph, and item is -1 unless this is an item.
	index, item int32
	listener    listener.Dependency
	// triggered is true once nothing upstream holds the job back.
	triggered bool
	// listed is true while it is on the worklist.
	listed bool
	// announced is true once the listeners below have heard its result.
	announced bool
	// remote is true while it is counted as running on another node.
	remote bool

	task   *store.Task
	result *store.Result

	ticket    dispatch.Ticket[*vertex]
	readyAt   store.Time
	timer     *timer
	execution *execution
	fan       *fanOut
}

// name is the vertex's name in the tables.
func (v *vertex) name() string {
	switch {
	case v.task != nil:
		return v.task.Job
	case v.item >= 0:
		return job.ItemName(v.job.Name, int(v.item))
	}
	return v.job.Name
}

// parent returns the for_each job of an item, and any other job itself.
func (v *vertex) parent() *vertex { return &v.run.jobs[v.index] }

// element returns what an item works on, or nil if v is no item.
func (v *vertex) element() json.RawMessage {
	if v.item < 0 {
		return nil
	}
	return v.parent().fan.elements[v.item]
}

// ensureTask returns v's task, making an unsaved one if it has none.
func (v *vertex) ensureTask() *store.Task {
	if v.task == nil {
		t := &store.Task{RunID: v.run.ID, Job: v.name(), State: store.TaskPending}
		if v.item >= 0 && v.parent().task != nil {
			t.Generation = v.parent().task.Generation
		}
		v.task = t
	}
	return v.task
}

func (v *vertex) needs() dispatch.Needs { return dispatch.NeedsOf(v.run.Workflow, v.job, v.run.Tenant) }

// find returns the vertex with a name from the tables, or nil.
func (r *run) find(name string) *vertex {
	if name == "" {
		return r.opening
	}
	name, item := job.SplitItemName(name)
	i, exists := r.graph.Index(name)
	switch {
	case !exists:
		return nil
	case item >= 0:
		return r.jobs[i].itemAt(item)
	}
	return &r.jobs[i]
}

// unsettled yields each of the run's vertices that has no result.
func (r *run) unsettled(yield func(*vertex) bool) {
	if r.opening != nil && !yield(r.opening) {
		return
	}
	for i := range r.jobs {
		v := &r.jobs[i]
		if v.result == nil && !yield(v) {
			return
		}
		if v.fan == nil {
			continue
		}
		for _, item := range v.fan.items {
			if item != nil && item.result == nil && !yield(item) {
				return
			}
		}
	}
}

// row returns a run's row, in memory or not, or nil.
func (st *state) row(id int64) *store.Run {
	if r := st.runs[id]; r != nil {
		return r.Run
	}
	return st.tx.Run(id)
}

// latest returns row, or the newer copy of it that is in memory.
func (st *state) latest(row *store.Run) *store.Run {
	if r := st.runs[row.ID]; r != nil {
		return r.Run
	}
	return row
}

// save writes a run's row after a change.
func (st *state) save(row *store.Run) {
	row.DueAt = dueAt(row)
	st.tx.PutRun(row)
	st.note(row)
}

// note keeps up what is known of every run, in memory or not.
func (st *state) note(row *store.Run) {
	st.nextDue = earliest(st.nextDue, row.DueAt)
	if row.Series != "" {
		st.noteSeries(row)
	}
}

// earliest returns the earlier of two times, of which zero is neither.
func earliest(a, b store.Time) store.Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
