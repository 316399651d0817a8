package listening

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

// Ask runs on a worker before a job's body, and an error keeps that from running.
// If no one node has a job's code and all who can refuse it, the job visits one node
// after another, and its Cleared lists those that have let it go.
func (c *Caller) Ask(ctx context.Context, a *work.Assignment, describe func() job.Info, visit bool) error {
	entries := c.Own.Matching(a.Workflow, a.Job)
	if len(entries) == 0 || a.Snoozes > 0 {
		return nil
	}
	if a.Opening != nil {
		run := *a.Opening
		run.Params = json.RawMessage(slices.Clone(a.Params))
		return askEach(a, entries, func(name string, l listener.RunListener) error {
			return c.guard(ctx, name, func(ctx context.Context) error { return l.RunToBeExecuted(ctx, run) })
		})
	}
	info := describe()
	err := askEach(a, entries, func(name string, l listener.Vetoer) error {
		var reason string
		if err := c.guard(ctx, name, func(ctx context.Context) error { reason = l.VetoJobExecution(ctx, info); return nil }); err != nil {
			return job.Permanent(fmt.Errorf("not run, because a veto hook failed: %w", err))
		}
		if reason == "" {
			return nil
		}
		for _, e := range entries {
			c.tell(ctx, e.Name, func(ctx context.Context) { e.Listener.JobExecutionVetoed(ctx, info, reason) })
		}
		return job.Skip(fmt.Sprintf("vetoed by %s: %s", name, reason))
	})
	if err != nil || visit {
		return err
	}
	for _, e := range entries {
		c.tell(ctx, e.Name, func(ctx context.Context) { e.Listener.JobToBeExecuted(ctx, info) })
	}
	return nil
}

// askEach asks those of the listeners that are an L and have not been asked, until one refuses.
func askEach[L any](a *work.Assignment, entries []listener.Entry, ask func(name string, l L) error) error {
	for _, e := range entries {
		if l, is := e.Listener.(L); is && !slices.Contains(a.Cleared, e.Name) {
			if err := ask(e.Name, l); err != nil {
				return err
			}
			a.Cleared = append(a.Cleared, e.Name)
		}
	}
	return nil
}
