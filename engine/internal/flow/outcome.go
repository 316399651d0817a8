package flow

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// TakeOutcome decides what the end of a call means for its job. The outcome of any
// call but the job's current one is refused.
func (f *Flow) TakeOutcome(o *work.Outcome) {
	v := f.awaiting(o.Call)
	if v == nil {
		return
	}
	v.task.LogSize = o.LogSize
	// The outcome stays as it is, in case the commit fails.
	result := &store.Result{StartedAt: o.StartedAt, FinishedAt: o.FinishedAt}
	if v.task.Snoozes > 0 || v.Spec.InPod() && o.StartedAt != 0 {
		result.StartedAt = v.task.StartedAt // The attempt began with its first call.
	}
	if o.Cache != nil {
		f.takeCacheUse(v, o, result)
	}
	var note string
	if o.Abandoned {
		note = "; it ignores its context, and is abandoned: it runs on until it returns"
	}
	switch succeeded := o.Ending == work.Succeeded; {
	case o.Stop == work.TimedOut:
		f.failAttempt(v, result, work.Failure{Cause: timeoutOf(v).Cause + note})
	case o.Ending == work.Visited:
		f.passOn(v, o.Cleared)
	case o.Ending == work.Deferred:
		f.takeDeferral(v, o)
	case succeeded && v.Spec.NeedsWorker():
		result.Output, result.Artifacts = o.Output, o.Artifacts
		f.settle(v, result, job.Succeeded, "")
	case succeeded && v.stops():
		f.settleStopped(v)
	case succeeded:
		f.beginWait(v)
	case o.Stop.Detaches() && v.Spec.InPod():
		f.detach(v)
	case o.Stop != 0 && v.stops():
		f.settle(v, result, job.Cancelled, haltReason(v.Run.Run)+note)
	case o.Stop != 0:
		f.interrupt(v, result, o.Stop.Error())
	case o.Ending == work.Interrupted:
		f.interrupt(v, result, o.Cause)
	case o.Ending == work.Skipped:
		f.settle(v, result, job.Skipped, cmp.Or(o.Cause, "the job skipped itself"))
	case o.Ending == work.Snoozed:
		v.task.Snoozes, v.task.Interruptions = v.task.Snoozes+1, 0
		f.putOff(v, store.TaskSnoozed, store.Earliest(f.turn.Now.Add(o.Delay), v.standing().TimeoutAt()), "")
	default:
		f.failAttempt(v, result, o.Failure)
	}
}

// Awaits reports whether a call's outcome would be accepted.
func (f *Flow) Awaits(call work.Call) bool { return f.awaiting(call) != nil }

func (f *Flow) awaiting(call work.Call) *Job {
	if v := f.unsettledJob(call.RunID, call.Job); v != nil && v.task != nil && v.task.State == store.TaskRunning && work.CallOf(v.task) == call {
		return v
	}
	return nil
}

func timeoutOf(v *Job) work.Failure { return work.TimeoutOf(v.Spec) }

// final is a failure that no further attempt can mend.
func final(err error) work.Failure { return work.Failure{Cause: err.Error(), Final: true} }

// failAttempt fails the job, or has it tried again.
func (f *Flow) failAttempt(v *Job, result *store.Result, failure work.Failure) {
	t, cause := v.task, cmp.Or(failure.Cause, "the job returned an error with no message")
	t.Failures, t.Interruptions = t.Failures+1, 0
	if t.Failures >= v.Spec.Retry.Attempts || failure.Final || v.stops() {
		f.settle(v, result, job.Failed, cause)
		return
	}
	delay := work.Backoff(v.Spec.Retry, t.Failures)
	if failure.Advised {
		delay = failure.Delay
	}
	f.endAttempt(v, result, job.Failed, cause)
	f.putOff(v, store.TaskRetrying, f.turn.Now.Add(delay), cause)
}

// interrupt deals with an attempt that was cut short through no fault of its own.
func (f *Flow) interrupt(v *Job, result *store.Result, cause string) {
	v.task.Interruptions++
	switch {
	case v.stops():
		f.settle(v, result, job.Cancelled, haltReason(v.Run.Run))
	case v.Spec.NoRecover:
		f.settle(v, result, job.Failed, "interrupted, and recover is off: "+cause)
	case v.task.Interruptions >= work.MaxInterruptions:
		f.settle(v, result, job.Failed, fmt.Sprintf("interrupted %d times in a row: %s", work.MaxInterruptions, cause))
	default:
		f.endAttempt(v, result, store.Interrupted, cause)
		f.putOff(v, store.TaskPending, 0, "interrupted: "+cause)
	}
}

// endAttempt records an attempt that another will follow.
func (f *Flow) endAttempt(v *Job, result *store.Result, status job.Status, cause string) {
	describe(v, result, status, cause)
	v.role().attemptEnded(f, v, result)
	v.task.StartedAt, v.task.Cleared = 0, nil
}

// passOn ends a visit to a node that ran no body, so that the job can go on
// elsewhere or later. A visit is no attempt.
func (f *Flow) passOn(v *Job, cleared []string) {
	t := v.task
	if t.Snoozes > 0 {
		f.putOff(v, store.TaskSnoozed, 0, "")
		return
	}
	t.Cleared, _ = json.Marshal(cleared) // Strings always encode.
	t.Attempt, t.StartedAt = t.Attempt-1, 0
	f.putOff(v, store.TaskPending, 0, "")
}

// putOff saves a job as waiting, on no node, to go on at a time.
func (f *Flow) putOff(v *Job, as store.TaskState, until store.Time, cause string) {
	f.withdraw(v)
	v.task.State, v.task.WakeAt, v.task.NodeID = as, until, 0
	f.store.PutTask(v.task)
	v.role().moved(f, v, cause)
	f.Touch(v)
}
