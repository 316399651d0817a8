package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// maxInterruptions in a row fail a job, which may well be their cause.
const maxInterruptions = 20

// takeOutcome decides what the end of an execution means for its job.
func (st *state) takeOutcome(o *outcome) {
	ex := o.execution
	if !o.abandoned {
		st.ready.Release(ex.needs, true)
		st.effects.returned = append(st.effects.returned, ex)
	}
	v := ex.vertex
	if v == nil {
		return // The attempt is stale, and its result is refused.
	}
	v.task.LogSize = st.saveLog(&ex.log)
	v.execution, ex.vertex = nil, nil

	// The outcome stays as it is, in case the commit fails.
	result := &store.Result{StartedAt: o.result.StartedAt, FinishedAt: o.result.FinishedAt}
	var note string
	if o.abandoned {
		note = "; it ignores its context, and keeps its worker until it returns"
	}
	switch {
	case errors.Is(o.stop, errTimedOut):
		st.failAttempt(v, result, fmt.Errorf("%w%s", timeoutError(v.job), note))
	case o.err == nil && ex.visit:
		st.passOn(v, ex.cleared)
	case o.err == nil && !v.job.NeedsWorker() && stops(v):
		st.settleUnrun(v, job.Cancelled, haltReason(v.run.Run))
	case o.err == nil && !v.job.NeedsWorker():
		st.beginWait(v)
	case o.err == nil:
		result.Output = o.result.Output
		st.settle(v, result, job.Succeeded, "")
	case o.stop != nil && stops(v):
		st.settle(v, result, job.Cancelled, haltReason(v.run.Run)+note)
	case o.stop != nil:
		st.interrupt(v, result, o.stop.Error())
	default:
		st.takeError(v, result, o.err)
	}
}

func (st *state) takeError(v *vertex, result *store.Result, err error) {
	if skip, is := errors.AsType[*job.SkipError](err); is {
		st.settle(v, result, job.Skipped, cmp.Or(skip.Reason, "the job skipped itself"))
	} else if snooze, is := errors.AsType[*job.SnoozeError](err); is {
		v.task.Snoozes++
		v.task.Interruptions = 0
		st.putOff(v, store.TaskSnoozed, earliest(st.now.Add(snooze.For), timeoutAt(v)), "")
	} else {
		st.failAttempt(v, result, err)
	}
}

func timeoutError(j *job.Job) error { return fmt.Errorf("timed out after %v", j.Timeout) }

// failAttempt fails the job, or has it tried again.
func (st *state) failAttempt(v *vertex, result *store.Result, err error) {
	t, cause := v.task, cmp.Or(err.Error(), "the job returned an error with no message")
	t.Failures++
	t.Interruptions = 0
	advice, advised := errors.AsType[*job.RetryError](err)
	if t.Failures >= v.job.Retry.Attempts || advised && advice.Never || stops(v) {
		st.settle(v, result, job.Failed, cause)
		return
	}
	delay := backoff(v.job.Retry, t.Failures)
	if advised {
		delay = advice.After
	}
	st.endAttempt(v, result, job.Failed, cause)
	st.tellListeners(v, result, true)
	st.putOff(v, store.TaskRetrying, st.now.Add(delay), cause)
}

// backoff returns the delay after that many failures.
func backoff(policy job.RetryPolicy, failures int) time.Duration {
	delay := cmp.Or(policy.Backoff, time.Second)
	longest := cmp.Or(policy.MaxBackoff, max(10*time.Minute, delay))
	for ; failures > 1 && delay < longest; failures-- {
		delay += min(delay, longest-delay)
	}
	jitter := rand.N(min(delay, longest)/4 + 1)
	if delay > longest-jitter && delay > cmp.Or(policy.Backoff, time.Second) {
		// At the cap the jitter is taken off, so that retries still spread out.
		return longest - jitter
	}
	return min(delay+jitter, longest)
}

// interrupt deals with an attempt that was cut short through no fault of its own.
func (st *state) interrupt(v *vertex, result *store.Result, cause string) {
	v.task.Interruptions++
	switch {
	case stops(v):
		st.settle(v, result, job.Cancelled, haltReason(v.run.Run))
	case v.job.NoRecover:
		st.settle(v, result, job.Failed, "interrupted, and recover is off: "+cause)
	case v.task.Interruptions >= maxInterruptions:
		st.settle(v, result, job.Failed, fmt.Sprintf("interrupted %d times in a row: %s", maxInterruptions, cause))
	default:
		st.endAttempt(v, result, store.Interrupted, cause)
		st.putOff(v, store.TaskPending, 0, "interrupted: "+cause)
	}
}

// endAttempt records an attempt that another will follow.
func (st *state) endAttempt(v *vertex, result *store.Result, status job.Status, cause string) {
	st.describe(v, result, status, cause)
	st.noteUndoable(v, result)
	v.task.StartedAt, v.task.Cleared = 0, nil
	if v != v.run.opening {
		st.tx.AddPastAttempt(result)
	}
}

// putOff saves a job as waiting, on no node, to go on at a time.
func (st *state) putOff(v *vertex, as store.TaskState, until store.Time, cause string) {
	st.withdraw(v)
	v.task.State, v.task.WakeAt, v.task.NodeID = as, until, 0
	st.tx.PutTask(v.task)
	st.emitTask(v, cause, false)
	st.touch(v)
}
