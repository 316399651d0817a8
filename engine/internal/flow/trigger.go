package flow

import (
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/internal/rules/readiness"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// trigger releases a job that nothing upstream holds back any longer.
func (f *Flow) trigger(v *Job) {
	v.triggered = true
	f.Touch(v)
}

// advance takes a triggered job as far as its task, its run and the time allow.
// It is safe to call at any moment, which is how a timer, a signal, a cancel, a
// dead node and a restart all take effect.
func (f *Flow) advance(v *Job) {
	if f.holdIfPaused(v) {
		return
	}
	state := v.standing().State(f.turn.Now)
	switch {
	case state <= readiness.AwaitsListeners:
	case v.Spec.ForEach != "" && v.item < 0:
		f.advanceFanOut(v)
	case state == readiness.Running:
		f.advanceRunning(v)
	case state == readiness.Offered && v.stops():
		f.workers.Recall(v)
	case state == readiness.Offered:
		f.workers.Ready(v)
	case state == readiness.Stopping:
		f.settleStopped(v)
	case state == readiness.AwaitsTwin:
		f.advanceTwin(v)
	case state == readiness.Overdue:
		f.failAttempt(v, f.waitResult(v), timeoutOf(v))
	case state == readiness.AwaitsRetry || state == readiness.Snoozed:
		f.wakeLater(v)
	case v.Spec.NeedsWorker():
		f.workers.Ready(v)
	default:
		f.advanceWaiter(v, state)
	}
}

// advanceRunning looks at a job that some node has claimed.
func (f *Flow) advanceRunning(v *Job) {
	if f.isLost(v.task) {
		f.lost = append(f.lost, v)
	} else if v.stops() {
		f.workers.Stop(work.CallOf(v.task), work.Halted)
	}
}

// isLost reports whether no worker will report on a running task.
func (f *Flow) isLost(t *store.Task) bool {
	if t.NodeID == f.self {
		return !f.workers.Has(work.CallOf(t))
	}
	return f.cluster.Gone(t.NodeID)
}

// Claim gives a ready job to a worker of this node, and fills in its assignment.
func (f *Flow) Claim(v *Job, a *work.Assignment) {
	detached := v.Detached()
	f.beginAttempt(v, store.TaskRunning, f.self, f.turn.Now)
	v.assign(v.task, a)
	if a.Detached = detached; detached {
		f.Touch(v) // Its run may have halted meanwhile.
	}
}

// MayBeClaimedInVain reports whether a job's first claim changes nothing that counts, if the job
// is then given back, or the process dies before it begins. The claim that begins a run does.
func (v *Job) MayBeClaimedInVain() bool {
	return v.task == nil && v.Run.Status == job.Running && !v.Run.Opening && !v.Spec.NoRecover && !v.partOfUndoing()
}

// WasClaimedInVain reports whether a job has come back from a claim, and has yet to make an attempt.
func (v *Job) WasClaimedInVain() bool { return v.task != nil && v.task.Attempt == 0 }

// beginAttempt saves v's task in a state in which its attempt is under way.
func (f *Flow) beginAttempt(v *Job, as store.TaskState, on store.Ref, at store.Time) {
	f.begin(v.Run, at)
	v.role().began(f, v)
	t := v.ensureTask()
	nextCall(t, at)
	if t.State, t.NodeID, t.WakeAt = as, on, 0; as != store.TaskRunning {
		t.WakeAt = v.standing().TimeoutAt()
	}
	f.store.PutTask(t)
	v.role().moved(f, v, "")
}

// nextCall begins a task's next attempt, unless one is under way.
func nextCall(t *store.Task, at store.Time) {
	if t.StartedAt == 0 {
		t.Attempt, t.Snoozes, t.LogSize, t.StartedAt = t.Attempt+1, 0, 0, at
	}
}

// wakeLater has v looked at again at its task's WakeAt, if it has one.
func (f *Flow) wakeLater(v *Job) {
	if v.task.WakeAt == 0 {
		return
	}
	if v.timer == nil {
		v.timer = &turn.Timer{Ring: func() { f.Touch(v) }}
	}
	f.turn.Set(v.timer, v.task.WakeAt)
}

// withdraw takes v out of every queue.
func (f *Flow) withdraw(v *Job) {
	f.workers.Withdraw(v)
	if v.timer != nil {
		f.turn.Set(v.timer, 0)
	}
}
