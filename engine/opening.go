package engine

import (
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// openingJob stands for the call of RunToBeExecuted. It is claimed and recovered
// like any job, so that one node makes the call and a crash cannot skip it, but
// it has no name and leaves no result.
var openingJob job.Job

func (st *state) hasRunListeners(workflow string) bool {
	for l := range st.listenersOf(workflow, "") {
		if l.Runs {
			return true
		}
	}
	return false
}

// opened lets the run's jobs go, to run or to be cancelled.
func (st *state) opened(r *run, result *store.Result) {
	if result.Status != job.Succeeded && r.Halt == "" {
		r.Error = result.Error
		st.halt(r, store.HaltRefused)
	}
	r.Opening = false
	st.save(r.Run)
	st.closeOpening(r)
}

func (st *state) closeOpening(r *run) {
	st.withdraw(r.opening)
	r.opening.triggered, r.opening = false, nil
	st.touchAll(r)
	if r.open == 0 {
		// A retry left no job to run, and the run was waiting only for this.
		r.unread = true
		st.wakeSupervisor(r)
	}
}
