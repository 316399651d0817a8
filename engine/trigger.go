package engine

import (
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// trigger releases a job that nothing upstream holds back any longer.
func (st *state) trigger(v *vertex) {
	v.triggered = true
	st.touch(v)
}

// advance takes a triggered job as far as its task, its run and the time allow.
// It is safe to call at any moment, which is how a timer, a signal, a cancel, a
// dead node and a restart all take effect.
func (st *state) advance(v *vertex) {
	if !v.triggered || v.run.opening != nil && v != v.run.opening {
		return
	}
	taskState := store.TaskPending
	if v.task != nil {
		taskState = v.task.State
	}
	switch {
	case v.job.ForEach != "" && v.item < 0:
		st.advanceFanOut(v)
	case taskState == store.TaskRunning:
		st.advanceRunning(v)
	case taskState == store.TaskChild:
		st.advanceChild(v)
	case stops(v):
		st.settleUnrun(v, job.Cancelled, haltReason(v.run.Run))
	case taskState == store.TaskSignal:
		st.advanceSignal(v)
	case taskState == store.TaskSnoozed && st.timedOut(v):
		st.failAttempt(v, st.waitResult(v), timeoutError(v.job))
	case taskState != store.TaskPending && v.task.WakeAt > st.now:
		st.wakeLater(v)
	case v.job.NeedsWorker() || st.hasListenersToAsk(v):
		// A job that only waits visits a worker first if it has listeners to ask.
		st.offer(v)
	default:
		st.beginWait(v)
	}
}

func (st *state) hasListenersToAsk(v *vertex) bool {
	elsewhere, _ := st.gatesOf(v)
	return elsewhere || len(st.Matching(v.run.Workflow, v.job.Name)) > 0
}

// beginWait starts a job that waits for a signal or for a child run.
func (st *state) beginWait(v *vertex) {
	st.withdraw(v)
	if v.job.Signal == "" {
		st.startChild(v)
		return
	}
	st.beginAttempt(v, store.TaskSignal)
	st.advanceSignal(v)
}

// advanceRunning looks at a job that some node has claimed.
func (st *state) advanceRunning(v *vertex) {
	_, elsewhere := st.peers[v.task.NodeID]
	switch {
	case v.execution != nil && stops(v):
		st.stopAfterCommit(v.execution, errHalted)
	case v.execution == nil && !elsewhere:
		st.interrupt(v, st.waitResult(v), "the process that ran it ended or lost the database")
	}
}

// beginAttempt saves v's task in a state in which its attempt is under way.
func (st *state) beginAttempt(v *vertex, as store.TaskState) {
	st.begin(v.run)
	if v != v.run.opening {
		st.leaveLane(v.run)
	}
	t := v.ensureTask()
	if t.State != store.TaskSnoozed && t.State != store.TaskRunning {
		t.Attempt, t.Snoozes, t.LogSize, t.StartedAt = t.Attempt+1, 0, 0, st.now
	}
	t.State, t.NodeID, t.WakeAt = as, 0, timeoutAt(v)
	if as == store.TaskRunning {
		t.NodeID, t.WakeAt = st.self.ID, 0
	}
	st.tx.PutTask(t)
	st.emitTask(v, "", false)
}

// timeoutAt returns when the attempt that is under way times out, or zero.
func timeoutAt(v *vertex) store.Time {
	if v.job.Timeout == 0 {
		return 0
	}
	return v.task.StartedAt.Add(v.job.Timeout)
}

func (st *state) timedOut(v *vertex) bool {
	at := timeoutAt(v)
	return at != 0 && at <= st.now
}

// wakeLater has v looked at again at its task's WakeAt, if it has one.
func (st *state) wakeLater(v *vertex) {
	if v.task.WakeAt == 0 {
		return
	}
	if v.timer == nil {
		v.timer = &timer{ring: func() { st.touch(v) }}
	}
	st.setTimer(v.timer, v.task.WakeAt)
}

// withdraw takes v out of every queue and count. An execution that it still has
// is stale from here on, though it keeps its worker until it returns.
func (st *state) withdraw(v *vertex) {
	st.ready.Remove(&v.ticket)
	if len(st.parked) > 0 {
		delete(st.parked, v)
	}
	if v.timer != nil {
		st.timers.Remove(v.timer)
	}
	if v.remote {
		v.remote = false
		st.ready.Release(v.needs(), false)
	}
	if ex := v.execution; ex != nil {
		v.execution, ex.vertex = nil, nil
		st.stopAfterCommit(ex, errStale)
	}
}
