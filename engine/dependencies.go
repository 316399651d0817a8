package engine

import (
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// touch puts v on the worklist, because it has a new result or may be able to move.
func (st *state) touch(v *vertex) {
	if !v.listed {
		v.listed, st.worklist = true, append(st.worklist, v)
	}
}

func (st *state) touchAll(r *run) {
	for v := range r.unsettled {
		if v.triggered || len(v.job.Undoes) > 0 {
			st.touch(v)
		}
	}
}

// propagate works through the worklist, to which each step may add. A failure
// at the head of a long chain therefore needs no deep stack.
func (st *state) propagate() {
	for next := 0; next < len(st.worklist) && st.tx.Err() == nil; next++ {
		v := st.worklist[next]
		st.worklist[next], v.listed = nil, false
		switch {
		case st.runs[v.run.ID] != v.run:
			// Another node has ended the run or reopened it.
		case v.result == nil && !v.triggered && len(v.job.Undoes) > 0:
			st.advanceUndoing(v.run)
		case v.result == nil:
			st.advance(v)
		case !v.announced:
			v.announced = true
			st.jobWasExecuted(v)
		}
	}
	st.worklist = st.worklist[:0]
}

// jobWasExecuted tells the dependency listeners below v of its recorded result.
func (st *state) jobWasExecuted(v *vertex) {
	if v.item >= 0 {
		st.itemEnded(v)
		return
	}
	r := v.run
	result := job.Result{Status: v.result.Status, Tolerated: v.result.Tolerated}
	for _, i := range r.graph.Down[v.index] {
		st.obey(&r.jobs[i], r.jobs[i].listener.JobWasExecuted(&result))
	}
	if v.listener.AllAboveEnded() {
		st.branchEnded(v)
	}
	if r.undoing != nil {
		r.undoing.jobWasExecuted(v)
		st.advanceUndoing(r)
	}
	if r.open--; r.open == 0 {
		st.wakeSupervisor(r)
	}
}

// branchEnded tells the listeners below v that it and all above it have ended. So
// then may have the branches of jobs below, whose results came early.
func (st *state) branchEnded(v *vertex) {
	r := v.run
	for ended := append(make([]*vertex, 0, 8), v); len(ended) > 0; ended = ended[1:] {
		v := ended[0]
		timedOut := r.TimedOut(v.result) || v.listener.TimedOutAbove()
		for _, i := range r.graph.Down[v.index] {
			down := &r.jobs[i]
			st.obey(down, down.listener.BranchEnded(timedOut))
			if down.announced && down.listener.AllAboveEnded() {
				ended = append(ended, down)
			}
		}
	}
}

// obey acts on the verdict of v's dependency listener.
func (st *state) obey(v *vertex, verdict listener.Verdict) {
	switch {
	case verdict == listener.Wait || v.result != nil:
	case len(v.job.Undoes) > 0:
		// It waits for its turn as well.
	case verdict == listener.Fire:
		st.trigger(v)
	case verdict == listener.UpstreamFailed:
		st.settleUnrun(v, job.UpstreamFailed, upstreamFailure(v))
	case stops(v):
		st.settleUnrun(v, job.Cancelled, haltReason(v.run.Run))
	default:
		st.settleUnrun(v, job.Skipped, unmetRule(v))
	}
}

// firstUpstream returns the first of v's upstream results with a status that passes test.
func firstUpstream(v *vertex, test func(job.Status) bool) *store.Result {
	upstream := v.run.graph.Up[v.index]
	i := slices.IndexFunc(upstream, func(up int) bool {
		result := v.run.jobs[up].result
		return result != nil && !result.Tolerated && test(result.Status)
	})
	return v.run.jobs[upstream[i]].result
}

// upstreamFailure names the job that failed, however far upstream.
func upstreamFailure(v *vertex) string {
	cause := firstUpstream(v, job.Status.Bad)
	if cause.Status == job.UpstreamFailed {
		return string(cause.Error)
	}
	return fmt.Sprintf("upstream job %q failed", cause.Job)
}

func unmetRule(v *vertex) string {
	if v.job.When == job.AnyFailed {
		return "no upstream job failed"
	}
	cause := firstUpstream(v, func(s job.Status) bool { return s != job.Succeeded })
	return fmt.Sprintf("upstream job %q was %s", cause.Job, cause.Status)
}
