package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// A gate is a listener that can refuse: a Vetoer of a job, or a RunListener of a
// run's opening. Each is asked on a worker of a node that has it. If no one node
// has all of a job's gates and its code, the job visits one node after another,
// and its task lists the gates that have let it go.

// gatesOf reports whether v has yet to pass a gate that only other nodes have, and
// one that this node has and some other lacks.
func (st *state) gatesOf(v *vertex) (elsewhere, onlyHere bool) {
	if st.roster.daemons == 0 || !st.anyListeners() || v.task != nil && v.task.State == store.TaskSnoozed {
		return false, false
	}
	cleared := clearedBy(v.task)
	for l := range st.listenersOf(v.run.Workflow, v.job.Name) {
		isGate := l.Vetoes
		if v == v.run.opening {
			isGate = l.Runs
		}
		switch {
		case !isGate || slices.Contains(cleared, l.Name):
		case l.node != st.self.ID:
			elsewhere = true
		case !st.roster.onEveryPeer(l.Name):
			onlyHere = true
		}
	}
	return elsewhere, onlyHere
}

func clearedBy(t *store.Task) (names []string) {
	if t != nil && t.Cleared != nil {
		_ = json.Unmarshal(t.Cleared, &names) // If it is lost, the gates are asked again.
	}
	return names
}

// passOn ends a visit, which is no attempt, so that the job can go on elsewhere.
func (st *state) passOn(v *vertex, cleared []string) {
	t := v.task
	t.Cleared, _ = json.Marshal(cleared) // Strings always encode.
	t.Attempt, t.StartedAt = t.Attempt-1, 0
	st.putOff(v, store.TaskPending, 0, "")
}

// askListeners runs on the worker before the body. An error keeps the body from running.
func (ex *execution) askListeners() error {
	s := ex.scheduler
	entries := s.Matching(ex.info.Workflow, ex.info.Job)
	if len(entries) == 0 || ex.info.Snoozes > 0 {
		return nil
	}
	if ex.opening != nil {
		return askEach(ex, entries, func(name string, l listener.RunListener) error {
			return s.guard(ex.ctx, name, func(ctx context.Context) error { return l.RunToBeExecuted(ctx, *ex.opening) })
		})
	}
	info := ex.Info()
	err := askEach(ex, entries, func(name string, l listener.Vetoer) error {
		var reason string
		if err := s.guard(ex.ctx, name, func(ctx context.Context) error { reason = l.VetoJobExecution(ctx, info); return nil }); err != nil {
			return job.Permanent(fmt.Errorf("not run, because a veto hook failed: %w", err))
		}
		if reason == "" {
			return nil
		}
		for _, e := range entries {
			s.tell(ex.ctx, e.Name, func(ctx context.Context) { e.Listener.JobExecutionVetoed(ctx, info, reason) })
		}
		return job.Skip(fmt.Sprintf("vetoed by %s: %s", name, reason))
	})
	if err != nil || ex.visit {
		return err
	}
	for _, e := range entries {
		s.tell(ex.ctx, e.Name, func(ctx context.Context) { e.Listener.JobToBeExecuted(ctx, info) })
	}
	return nil
}

// askEach asks those of the listeners that are an L and have not been asked, until one refuses.
func askEach[L any](ex *execution, entries []listener.Entry, ask func(name string, l L) error) error {
	for _, e := range entries {
		if l, is := e.Listener.(L); is && !slices.Contains(ex.cleared, e.Name) {
			if err := ask(e.Name, l); err != nil {
				return err
			}
			ex.cleared = append(ex.cleared, e.Name)
		}
	}
	return nil
}
