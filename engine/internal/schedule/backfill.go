package schedule

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/internal/rules/timetable"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Backfill is a request for the runs of past slots. However many those are, each
// transaction deals with a few: [Set.Survey], then [Backfill.FindSlots] off the commit
// loop, then [Set.Fill] for each of its parts.
type Backfill struct {
	Workflow, Actor string
	From, To        store.Time
	Parallel        int
	// Slots is the answer.
	Slots []Slot

	graph     *job.Graph
	config    *config.Config
	schedules []surveyed
	series    store.Series
	due       []dueSlot
}

// Slot is what a backfill makes of one scheduled time.
type Slot struct {
	At     time.Time
	Start  bool
	RunID  int64
	Status job.Status
}

type surveyed struct {
	spec      job.Schedule
	createdAt store.Time
}

type dueSlot struct {
	at     time.Time
	params store.JSON
	spec   *job.Schedule
}

// backfillPriority is added to the workflow's, so that live runs go first.
const backfillPriority = -1_000_000

// Survey notes what a backfill's slots follow from. It may fail with [turn.ErrBusy].
func (set *Set) Survey(b *Backfill) error {
	p, err := set.lockWorkflow(b.Workflow)
	if err != nil {
		return err
	}
	b.graph, b.config, b.schedules, b.series, b.To = p.Graph, set.with.Flow.Config, nil, store.NewBackfill(), min(b.To, set.with.Turn.Now)
	for _, s := range set.byWorkflow[b.Workflow] {
		if s.spec.After == "" {
			b.schedules = append(b.schedules, surveyed{s.spec, s.CreatedAt})
		}
	}
	if b.schedules == nil {
		return refusal.Errorf(turn.ErrConflict, "workflow %q has no schedule by the clock, so it has no slots to fill", b.Workflow)
	}
	return nil
}

// FindSlots works out the fires of the workflow's schedules, in order and each once.
func (b *Backfill) FindSlots() error {
	for _, s := range b.schedules {
		// An interval with no start is carried back along its own steps.
		anchor := s.createdAt
		if every := s.spec.Every; every > 0 && s.spec.Count == 0 && anchor >= b.From {
			anchor = b.From.Add(anchor.Sub(b.From)%every - 2*every)
		}
		times, err := timetable.New(s.spec, b.config.Calendars)
		if err != nil {
			return refusal.Errorf(turn.ErrConflict, "%w", err)
		}
		params, err := b.graph.ResolveParams(s.spec.Params)
		if err != nil {
			return refusal.Errorf(turn.ErrConflict, "%w", err)
		}
		times = times.Anchored(anchor.Std())
		for at, more := times.Next((b.From - 1).Std()); more && store.TimeOf(at) <= b.To; at, more = times.Next(at) {
			if b.due = append(b.due, dueSlot{at, store.JSON(params), &s.spec}); len(b.due) > b.config.QueueLimit() {
				return refusal.Errorf(turn.ErrInvalid, "the backfill has more slots than the limit of %d queued runs; split it", b.config.QueueLimit())
			}
		}
	}
	slices.SortStableFunc(b.due, func(x, y dueSlot) int { return cmp.Or(x.at.Compare(y.at), bytes.Compare(x.params, y.params)) })
	b.due = slices.CompactFunc(b.due, func(x, y dueSlot) bool { return x.at.Equal(y.at) && x.params.Same(y.params) })
	b.Slots = make([]Slot, len(b.due))
	return nil
}

const slotsInAPart = 500

// Parts counts the transactions that going through the slots takes.
func (b *Backfill) Parts() int { return max(1, (len(b.due)+slotsInAPart-1)/slotsInAPart) }

// Fill finds which slots of a part need runs and, unless dry, starts those. Every
// part must have been looked at dry before the first is started, since that refuses
// a backfill for which there is no room. It may fail with [turn.ErrBusy].
func (set *Set) Fill(b *Backfill, part int, dry bool) error {
	p, err := set.lockWorkflow(b.Workflow)
	if err != nil {
		return err
	}
	first := part * slotsInAPart
	due, slots := b.due[first:min(first+slotsInAPart, len(b.due))], b.Slots[first:]
	ended := set.lookUp(b, due, slots)
	if dry && part == b.Parts()-1 || !dry && part == 0 {
		starts := len(slices.DeleteFunc(slices.Clone(b.Slots), func(s Slot) bool { return !s.Start }))
		if err := set.with.Flow.ReserveRoom(p.Graph.Tenant, starts); err != nil || dry {
			return err
		}
		set.with.Flow.Audit(b.Actor, "backfill", &store.Run{Workflow: b.Workflow, Tenant: p.Graph.Tenant},
			fmt.Sprintf("%d runs from %s to %s", starts, b.From.Std().Format(time.RFC3339), b.To.Std().Format(time.RFC3339)))
	}
	if dry {
		return nil
	}
	set.with.Store.ExpectRuns(len(due))
	set.plan(b.series)
	for i, d := range due {
		if !slots[i].Start {
			continue
		}
		row := &store.Run{
			Params: d.params, Tenant: p.Graph.Tenant, Priority: backfillPriority, ScheduledAt: store.TimeOf(d.at), CreatedAt: set.with.Turn.Now,
			StartedBy: store.Text("backfill by " + b.Actor), Series: b.series, SeriesLimit: cmp.Or(b.Parallel, 1), Held: true,
		}
		set.with.Flow.Create(p, row, set.with.Flow.SlotOrigin(row.ScheduledAt, ended[row.ScheduledAt]))
		slots[i].RunID, slots[i].Status = row.ID, row.Status
	}
	return nil
}

// lookUp fills in slots from the runs that they have, and counts each time's that failed or were cancelled.
func (set *Set) lookUp(b *Backfill, due []dueSlot, slots []Slot) map[store.Time]int {
	standing, ended := map[store.Time][]store.Slot{}, map[store.Time]int{}
	if len(due) == 0 {
		return ended
	}
	for _, run := range set.with.Store.Slots(b.Workflow, store.TimeOf(due[0].at), store.TimeOf(due[len(due)-1].at)) {
		if run.Status != job.Failed && run.Status != job.Cancelled {
			standing[run.ScheduledAt] = append(standing[run.ScheduledAt], run)
		} else {
			ended[run.ScheduledAt]++
		}
	}
	for i, d := range due {
		runs := standing[store.TimeOf(d.at)]
		if own := slices.IndexFunc(runs, set.ownerTest(d.spec, b.graph)); own >= 0 {
			slots[i] = Slot{At: d.at, RunID: runs[own].RunID, Status: runs[own].Status}
		} else {
			slots[i] = Slot{At: d.at, Start: true}
		}
	}
	return ended
}
