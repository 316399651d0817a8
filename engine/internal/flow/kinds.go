package flow

import (
	"github.com/workflowd/workflowd/internal/rules/readiness"
	"github.com/workflowd/workflowd/job"
)

// waiter is a kind of job that has no body, and holds no worker while it waits.
type waiter interface {
	// canBegin reports whether what the job needs exists.
	canBegin(*Flow, *Job) bool
	// begin starts an attempt, and advance looks at one that is under way.
	begin(*Flow, *Job)
	advance(*Flow, *Job)
}

var waiters = map[job.Kind]waiter{job.KindChild: childKind{}, job.KindSignal: signalKind{}}

// advanceWaiter is the part of advance for a job that only waits.
func (f *Flow) advanceWaiter(v *Job, state readiness.State) {
	switch kind := waiters[v.Spec.Kind()]; {
	case state != readiness.Ready:
		kind.advance(f, v)
	case kind.canBegin(f, v) && f.cluster.HasListenersToAsk(v):
		f.workers.Ready(v)
	default:
		f.beginWait(v)
	}
}

// beginWait starts a job that only waits, now that its listeners have been asked.
func (f *Flow) beginWait(v *Job) {
	f.withdraw(v)
	if kind := waiters[v.Spec.Kind()]; v.triggered && !v.Run.reading && kind.canBegin(f, v) {
		kind.begin(f, v)
		return
	}
	if v.Resumes() {
		// What it needs went while its listeners were being asked, or is being read in again.
		f.passOn(v, nil)
		return
	}
	f.begin(v.Run, f.turn.Now)
	f.leaveLane(v.Run)
	f.workers.Park(v)
}
