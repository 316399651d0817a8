package engine

import (
	"fmt"
	"strings"

	"github.com/workflowd/workflowd/internal/text"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// maxErrorSize bounds the cause that a row holds.
const maxErrorSize = 32 << 10

// settle gives a job its one result. Every way in which a job can end comes
// through here: success, failure, skip, veto, timeout, cancel and recovery.
func (st *state) settle(v *vertex, result *store.Result, status job.Status, cause string) {
	r := v.run
	st.describe(v, result, status, cause)
	if v.task != nil {
		st.tx.DeleteTask(v.task)
	}
	if v == r.opening {
		st.opened(r, result)
		return
	}
	result.Tolerated = status == job.Failed && (v.job.AllowFailure || v.item >= 0 && v.job.MinSucceeded > 0)
	st.noteUndoable(v, result)
	st.learn(v, result)
	st.emitResult(v, result, false)
	st.tx.AddResult(r.Workflow, result)
	st.tellListeners(v, result, false)
	st.record(v, result)

	if status == job.Failed && !result.Tolerated {
		if r.Error == "" || r.Halt == store.HaltCancel && strings.HasPrefix(string(r.Error), cancelledBy) {
			summary, _, _ := strings.Cut(string(result.Error), "\n")
			r.Error = storable(fmt.Sprintf("job %q failed: %s", result.Job, summary))
			st.save(r.Run)
		}
		if r.graph.StopOnFailure {
			st.halt(r, store.HaltFailure)
		}
	}
}

// describe fills in what a result or a past attempt takes from its vertex.
func (st *state) describe(v *vertex, result *store.Result, status job.Status, cause string) {
	result.RunID, result.Job, result.Status, result.Error = v.run.ID, v.name(), status, storable(cause)
	if t := v.task; t != nil {
		result.Attempts, result.Generation, result.ChildID, result.NodeID = t.Attempt, t.Generation, t.ChildID, t.NodeID
	}
}

func storable(cause string) store.Text {
	if cause == "" {
		return ""
	}
	return store.Text(text.ForStorage(cause, maxErrorSize))
}

// settleUnrun settles a job whose body is not running.
func (st *state) settleUnrun(v *vertex, status job.Status, cause string) {
	st.settle(v, st.waitResult(v), status, cause)
}

// waitResult starts the result of a job that ends now, and not on a worker.
func (st *state) waitResult(v *vertex) *store.Result {
	result := &store.Result{FinishedAt: st.now}
	if v.task != nil {
		result.StartedAt = v.task.StartedAt
	}
	return result
}

// record notes a result that the database has or is about to have, and queues it
// for the listeners.
func (st *state) record(v *vertex, result *store.Result) {
	st.withdraw(v)
	st.leaveLane(v.run)
	v.result, v.task, v.fan, v.run.unread = result, nil, nil, true
	v.run.lastEnd = max(v.run.lastEnd, result.FinishedAt)
	st.touch(v)
}
