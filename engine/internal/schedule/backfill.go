package schedule

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/internal/rules/timetable"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Backfill says which slots to run, and who asks.
type Backfill struct {
	Workflow, Actor string
	From, To        store.Time
	Parallel        int
	DryRun          bool
}

// Slot is what a backfill makes of one scheduled time.
type Slot struct {
	At     time.Time
	Start  bool
	RunID  int64
	Status job.Status
}

// backfillPriority is added to the workflow's, so that live runs go first.
const backfillPriority = -1_000_000

// Backfill starts a run for each past slot that needs one. It may fail with [turn.ErrBusy].
func (set *Set) Backfill(b Backfill) ([]Slot, error) {
	p, err := set.lockWorkflow(b.Workflow)
	if err != nil {
		return nil, err
	}
	from, to := b.From, min(b.To, set.with.Turn.Now)
	due, err := set.slotsOf(p.Graph, from, to)
	if err != nil {
		return nil, err
	}
	standing, ended := map[store.Time][]store.Slot{}, map[store.Time]int{}
	for _, run := range set.with.Store.Slots(b.Workflow, from, to) {
		if run.Status != job.Failed && run.Status != job.Cancelled {
			standing[run.ScheduledAt] = append(standing[run.ScheduledAt], run)
		} else {
			ended[run.ScheduledAt]++
		}
	}
	slots, starts := make([]Slot, len(due)), 0
	for i, d := range due {
		runs := standing[store.TimeOf(d.at)]
		if own := slices.IndexFunc(runs, set.ownerTest(d.schedule, p.Graph)); own >= 0 {
			slots[i] = Slot{At: d.at, RunID: runs[own].RunID, Status: runs[own].Status}
		} else {
			slots[i] = Slot{At: d.at, Start: true}
			starts++
		}
	}
	if err := set.with.Flow.ReserveRoom(p.Graph.Tenant, starts); err != nil || b.DryRun {
		return slots, err
	}

	series := store.NewBackfill()
	set.with.Store.ExpectRuns(starts)
	set.plan(series)
	for i, d := range due {
		if !slots[i].Start {
			continue
		}
		row := &store.Run{
			Params: d.params, Tenant: p.Graph.Tenant, Priority: backfillPriority, ScheduledAt: store.TimeOf(d.at), CreatedAt: set.with.Turn.Now,
			StartedBy: store.Text("backfill by " + b.Actor), Series: series, SeriesLimit: cmp.Or(b.Parallel, 1), Held: true,
		}
		set.with.Flow.Create(p, row, set.with.Flow.SlotOrigin(row.ScheduledAt, ended[row.ScheduledAt]))
		slots[i].RunID, slots[i].Status = row.ID, row.Status
	}
	set.with.Flow.Audit(b.Actor, "backfill", &store.Run{Workflow: b.Workflow, Tenant: p.Graph.Tenant},
		fmt.Sprintf("%d runs from %s to %s", starts, from.Std().Format(time.RFC3339), to.Std().Format(time.RFC3339)))
	return slots, nil
}

type dueSlot struct {
	at       time.Time
	params   store.JSON
	schedule *schedule
}

// slotsOf returns the fires of a workflow's schedules, in order and each once.
func (set *Set) slotsOf(g *job.Graph, from, to store.Time) ([]dueSlot, error) {
	var due []dueSlot
	byClock := false
	for _, s := range set.byWorkflow[g.Name] {
		if s.spec.After != "" {
			continue
		}
		byClock = true
		// An interval with no start is carried back along its own steps.
		anchor := s.CreatedAt
		if every := s.spec.Every; every > 0 && s.spec.Count == 0 && anchor >= from {
			anchor = from.Add(anchor.Sub(from)%every - 2*every)
		}
		times, err := timetable.New(s.spec, set.with.Flow.Config.Calendars)
		if err != nil {
			return nil, refusal.Errorf(turn.ErrConflict, "%w", err)
		}
		params, err := g.ResolveParams(s.spec.Params)
		if err != nil {
			return nil, refusal.Errorf(turn.ErrConflict, "%w", err)
		}
		times = times.Anchored(anchor.Std())
		for at, more := times.Next((from - 1).Std()); more && store.TimeOf(at) <= to; at, more = times.Next(at) {
			if due = append(due, dueSlot{at, store.JSON(params), s}); len(due) > set.with.Flow.Config.QueueLimit() {
				return nil, refusal.Errorf(turn.ErrInvalid, "the backfill has more slots than the limit of %d queued runs; split it", set.with.Flow.Config.QueueLimit())
			}
		}
	}
	if !byClock {
		return nil, refusal.Errorf(turn.ErrConflict, "workflow %q has no schedule by the clock, so it has no slots to fill", g.Name)
	}
	slices.SortStableFunc(due, func(a, b dueSlot) int { return cmp.Or(a.at.Compare(b.at), bytes.Compare(a.params, b.params)) })
	return slices.CompactFunc(due, func(a, b dueSlot) bool { return a.at.Equal(b.at) && a.params.Same(b.params) }), nil
}
