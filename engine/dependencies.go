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
		if v.triggered {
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
		down := &r.jobs[i]
		switch verdict := down.listener.JobWasExecuted(&result); {
		case verdict == listener.Wait || down.result != nil:
		case verdict == listener.Fire:
			st.trigger(down)
		case verdict == listener.UpstreamFailed:
			st.settleUnrun(down, job.UpstreamFailed, upstreamFailure(down))
		case stops(down):
			st.settleUnrun(down, job.Cancelled, haltReason(r.Run))
		default:
			st.settleUnrun(down, job.Skipped, unmetRule(down))
		}
	}
	if r.open--; r.open == 0 {
		st.wakeSupervisor(r)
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
