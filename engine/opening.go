package engine

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// openingJob stands for the call of RunToBeExecuted. It is claimed and recovered
// like any job, so that one node makes the call and a crash cannot skip it, but
// it has no name and leaves no result.
var openingJob job.Job

func isRunListener(e listener.Entry) bool {
	_, is := e.Listener.(listener.RunListener)
	return is
}

func (st *state) hasRunListeners(workflow string) bool {
	return slices.ContainsFunc(st.Matching(workflow, ""), isRunListener)
}

func (st *state) openingBody(r *run) job.Func {
	s, run := st.Scheduler, r.Public()
	run.Status = job.Running
	return func(ctx context.Context) (json.RawMessage, error) {
		for _, e := range s.Matching(run.Workflow, "") {
			if l, is := e.Listener.(listener.RunListener); is {
				if err := s.guard(ctx, e.Name, func(ctx context.Context) error { return l.RunToBeExecuted(ctx, run) }); err != nil {
					return nil, err
				}
			}
		}
		return nil, nil
	}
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
