package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/internal/timetable"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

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

// backfillPriority is added to the workflow's, so that live runs go first.
const backfillPriority = -1_000_000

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
	var slots []Slot
	err := s.do(ctx, func(st *state) (err error) {
		slots, err = st.backfill(ctx, workflow, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	return slots, nil
}

func (st *state) backfill(ctx context.Context, workflow string, options BackfillOptions) ([]Slot, error) {
	p := st.planNamed(workflow)
	if p == nil {
		return nil, noSuchWorkflow(workflow)
	}
	from, to := store.TimeOf(options.From), min(store.TimeOf(options.To), st.now)
	due, err := st.slotsOf(p.graph, from, to)
	if err != nil {
		return nil, err
	}
	standing, ended := map[store.Time][]store.Slot{}, map[store.Time]int{}
	for _, run := range st.tx.Slots(workflow, from, to) {
		if run.Status != job.Failed && run.Status != job.Cancelled {
			standing[run.ScheduledAt] = append(standing[run.ScheduledAt], run)
		} else {
			ended[run.ScheduledAt]++
		}
	}
	slots, starts := make([]Slot, len(due)), 0
	for i, d := range due {
		runs := standing[store.TimeOf(d.at)]
		if own := slices.IndexFunc(runs, st.ownerTest(d.schedule, p.graph)); own >= 0 {
			slots[i] = Slot{At: d.at, RunID: runs[own].RunID, Status: runs[own].Status}
		} else {
			slots[i] = Slot{At: d.at, Start: true}
			starts++
		}
	}
	if err := st.checkRoom(p.graph.Tenant, starts); err != nil || options.DryRun {
		return slots, err
	}

	series := store.Text(store.BackfillSeries + rand.Text()[:12])
	for i, d := range due {
		if !slots[i].Start {
			continue
		}
		row := &store.Run{
			Params: d.params, Tenant: p.graph.Tenant, Priority: backfillPriority, ScheduledAt: store.TimeOf(d.at), CreatedAt: st.now,
			StartedBy: store.Text("backfill by " + actorOf(ctx)), Series: series, SeriesLimit: cmp.Or(options.Parallel, 1), Held: true,
			Nonce: st.slotOrigin(store.TimeOf(d.at), ended[store.TimeOf(d.at)]),
		}
		st.create(p, row)
		slots[i].RunID, slots[i].Status = row.ID, row.Status
	}
	st.audit(ctx, "backfill", &store.Run{Workflow: workflow, Tenant: p.graph.Tenant},
		fmt.Sprintf("%d runs from %s to %s", starts, from.Std().Format(time.RFC3339), to.Std().Format(time.RFC3339)))
	return slots, nil
}

type dueSlot struct {
	at       time.Time
	params   store.JSON
	schedule *schedule
}

// slotsOf returns the fires of a workflow's schedules, in order and each once.
func (st *state) slotsOf(g *job.Graph, from, to store.Time) ([]dueSlot, error) {
	var due []dueSlot
	byClock := false
	for _, s := range st.schedules.byWorkflow[g.Name] {
		if s.spec.After != "" {
			continue
		}
		byClock = true
		// An interval with no start is carried back along its own steps.
		anchor := s.CreatedAt
		if every := s.spec.Every; every > 0 && s.spec.Count == 0 && anchor >= from {
			anchor = from.Add(anchor.Sub(from)%every - 2*every)
		}
		times, err := timetable.New(s.spec, st.cfg.Calendars)
		if err != nil {
			return nil, refusal.Errorf(ErrConflict, "%w", err)
		}
		params, err := g.ResolveParams(s.spec.Params)
		if err != nil {
			return nil, refusal.Errorf(ErrConflict, "%w", err)
		}
		times = times.Anchored(anchor.Std())
		for at, more := times.Next((from - 1).Std()); more && store.TimeOf(at) <= to; at, more = times.Next(at) {
			if due = append(due, dueSlot{at, store.JSON(params), s}); len(due) > st.cfg.QueueLimit() {
				return nil, refusal.Errorf(ErrInvalid, "the backfill has more slots than the limit of %d queued runs; split it", st.cfg.QueueLimit())
			}
		}
	}
	if !byClock {
		return nil, refusal.Errorf(ErrConflict, "workflow %q has no schedule by the clock, so it has no slots to fill", g.Name)
	}
	slices.SortStableFunc(due, func(a, b dueSlot) int { return cmp.Or(a.at.Compare(b.at), bytes.Compare(a.params, b.params)) })
	return slices.CompactFunc(due, func(a, b dueSlot) bool { return a.at.Equal(b.at) && sameJSON(a.params, b.params) }), nil
}
