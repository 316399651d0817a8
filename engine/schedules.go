package engine

import (
	"context"
	"time"

	"github.com/workflowd/workflowd/engine/internal/schedule"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Pause makes a workflow's schedules pass over their slots, on every node and
// across restarts, until [Scheduler.Resume].
func (s *Scheduler) Pause(ctx context.Context, workflow string) error {
	return s.do(ctx, func(l *loop) error { return l.schedules.SetPaused(workflow, true, actorOf(ctx).Name) })
}

// Resume undoes [Scheduler.Pause]. The slots in between are not made up for.
func (s *Scheduler) Resume(ctx context.Context, workflow string) error {
	return s.do(ctx, func(l *loop) error { return l.schedules.SetPaused(workflow, false, actorOf(ctx).Name) })
}

// BackfillOptions say which slots to run.
type BackfillOptions struct {
	// From and To bound the slots, both included. Slots in the future are left to the schedule.
	From, To time.Time
	// Parallel bounds the runs that go at once. Zero means one.
	Parallel int
	// DryRun only reports what would be done.
	DryRun bool
}

// Slot is what a backfill makes of one scheduled time.
type Slot struct {
	At time.Time `json:"at"`
	// Start is false if the slot is left alone, because its run has succeeded or is unfinished.
	Start bool `json:"start"`
	// RunID and Status are those of the slot's run, unless a dry run would start it.
	RunID  int64      `json:"run_id,omitempty"`
	Status job.Status `json:"status,omitempty"`
}

// Backfill starts a run for each past slot of a workflow's schedules, oldest
// first. The runs yield to live ones, and have no deadline.
func (s *Scheduler) Backfill(ctx context.Context, workflow string, options BackfillOptions) ([]Slot, error) {
	switch {
	case !storableYear(options.From) || !storableYear(options.To):
		return nil, refusal.Errorf(ErrInvalid, "a backfill needs a time to go from and a time to go to, after 1970")
	case options.To.Before(options.From):
		return nil, refusal.Errorf(ErrInvalid, "the backfill ends before it begins")
	case options.Parallel < 0:
		return nil, refusal.Errorf(ErrInvalid, "the number of parallel runs cannot be negative")
	}
	b := &schedule.Backfill{Workflow: workflow, Actor: actorOf(ctx).Name, From: store.TimeOf(options.From), To: store.TimeOf(options.To), Parallel: options.Parallel}
	fill := func(ctx context.Context, dry bool) (err error) {
		for part := 0; part < b.Parts() && err == nil; part++ {
			err = s.do(ctx, func(l *loop) error { return l.schedules.Fill(b, part, dry) })
		}
		return err
	}
	if err := s.do(ctx, func(l *loop) error { return l.schedules.Survey(b) }); err != nil {
		return nil, err
	}
	err := b.FindSlots()
	if err == nil && (options.DryRun || b.Parts() > 1) {
		err = fill(ctx, true)
	}
	if err == nil && !options.DryRun {
		// A caller who gives up must not leave half a backfill.
		err = fill(context.WithoutCancel(ctx), false)
	}
	if err != nil {
		return nil, err
	}
	slots := make([]Slot, len(b.Slots))
	for i, slot := range b.Slots {
		slots[i] = Slot(slot)
	}
	return slots, nil
}
