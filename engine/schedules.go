package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/internal/timetable"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// scheduleSet is the schedules table in memory. The rows say what is due: they
// are those of the node that registered each workflow last, and any node that
// has the workflow fires them.
type scheduleSet struct {
	byWorkflow map[string][]*schedule
	// followers has the schedules that fire after a workflow, by its name.
	followers map[string][]*schedule
	// retired has the rows of workflows that have lost their schedules, or are gone.
	retired map[string][]*store.Schedule
	// stalled has those whose missed slots wait for room.
	stalled map[*schedule]struct{}
}

type schedule struct {
	*store.Schedule
	spec job.Schedule
	// times is nil if this node does not fire the schedule by the clock.
	times *timetable.Timetable
	timer timer
}

func (st *state) readSchedules() {
	for _, schedules := range st.schedules.byWorkflow {
		for _, s := range schedules {
			st.timers.Remove(&s.timer)
		}
	}
	st.schedules = scheduleSet{map[string][]*schedule{}, map[string][]*schedule{}, map[string][]*store.Schedule{}, map[*schedule]struct{}{}}
	for _, row := range st.tx.Schedules() {
		if row.Retired {
			st.schedules.retired[row.Workflow] = append(st.schedules.retired[row.Workflow], row)
		} else {
			st.keepSchedule(row)
		}
	}
}

func (st *state) takeInSchedules(c *store.Changes) {
	switch {
	case st.options.Solo:
	case c.SchedulesDropped:
		st.readSchedules()
	default:
		for _, row := range c.Schedules {
			st.keepSchedule(row)
		}
	}
}

// keepSchedule puts a row in memory, in place of any with its ID.
func (st *state) keepSchedule(row *store.Schedule) *schedule {
	set := &st.schedules
	var s *schedule
	if i := slices.IndexFunc(set.byWorkflow[row.Workflow], func(s *schedule) bool { return s.ID == row.ID }); i >= 0 {
		s = set.byWorkflow[row.Workflow][i]
	} else {
		s = &schedule{}
		s.timer.ring = func() { st.fire(s) }
		set.byWorkflow[row.Workflow] = append(set.byWorkflow[row.Workflow], s)
	}
	isNew := s.Schedule == nil
	s.Schedule, s.spec = row, job.Schedule{}
	st.tx.Fail(json.Unmarshal(row.Spec, &s.spec))
	if isNew && s.spec.After != "" {
		set.followers[s.spec.After] = append(set.followers[s.spec.After], s)
	}
	st.readTimes(s)
	st.arm(s)
	return s
}

func (st *state) readTimes(s *schedule) {
	s.times = nil
	if st.registered[s.Workflow] == nil {
		return
	}
	times, err := timetable.New(s.spec, st.cfg.Calendars)
	if err != nil {
		st.log.Warn("this node cannot fire a schedule that another node registered", "workflow", s.Workflow, "error", err)
		return
	}
	s.times = times.Anchored(s.CreatedAt.Std())
}

// syncSchedules makes the rows of the changed workflows match what is registered,
// and has every schedule follow the calendars as they are now.
func (st *state) syncSchedules(changed []string) {
	if st.options.Solo {
		return
	}
	// What fell due before this moment fires as it was registered then.
	for _, schedules := range st.schedules.byWorkflow {
		for _, s := range schedules {
			if s.timer.Queued() && s.timer.at <= st.now {
				st.fire(s)
			}
		}
	}
	for _, name := range changed {
		if p := st.registered[name]; p != nil {
			st.replaceSchedules(name, p.graph.Schedules)
		} else if st.tx.Listed(name) == "" {
			st.replaceSchedules(name, nil)
		}
	}
	for _, schedules := range st.schedules.byWorkflow {
		for _, s := range schedules {
			st.readTimes(s)
			if s.times != nil && (s.NextAt == 0 || s.NextAt > st.now) && s.NextAt != s.next(max(st.now, s.HandledUntil)) {
				st.handled(s, st.now)
			}
			st.arm(s)
		}
	}
	st.rewindSchedules()
}

// rewindLimit is how far back the clock may step before schedules follow it.
const rewindLimit = time.Hour

// rewindSchedules keeps a clock that was once far ahead from silencing schedules
// until real time gets there. A slot that has a run is still not started again.
func (st *state) rewindSchedules() {
	for _, schedules := range st.schedules.byWorkflow {
		for _, s := range schedules {
			if s.times != nil && s.HandledUntil > st.now.Add(rewindLimit) {
				s.HandledUntil, s.NextAt = st.now, s.next(st.now)
				st.tx.PutSchedule(s.Schedule)
				st.arm(s)
			}
		}
	}
}

// replaceSchedules keeps the place of each schedule whose times are unchanged. A
// new one starts from now, so that a change neither repeats a slot nor invents one.
func (st *state) replaceSchedules(workflow string, specs []job.Schedule) {
	set := &st.schedules
	if len(specs) == 0 {
		st.retireSchedules(workflow)
		return
	}
	for _, row := range set.retired[workflow] {
		row.Retired, row.HandledUntil, row.NextAt = false, max(row.HandledUntil, st.now), 0
		st.tx.PutSchedule(row)
		st.keepSchedule(row)
		st.tx.RereadSchedules()
	}
	delete(set.retired, workflow)

	old := slices.Clone(set.byWorkflow[workflow])
	paused := len(old) > 0 && old[0].Paused
	repeats := map[string]int{}
	for position, spec := range specs {
		text, err := json.Marshal(spec)
		st.tx.Fail(err)
		id := scheduleID(spec)
		if repeats[id]++; repeats[id] > 1 {
			id += "-" + strconv.Itoa(repeats[id])
		}
		row := &store.Schedule{Workflow: workflow, ID: id, Paused: paused, CreatedAt: st.now, HandledUntil: st.now}
		if i := slices.IndexFunc(old, func(s *schedule) bool { return s.ID == id }); i >= 0 {
			row = old[i].Schedule
			old = slices.Delete(old, i, i+1)
		}
		if row.Position != position || string(row.Spec) != string(text) {
			row.Position, row.Spec = position, text
			st.tx.PutSchedule(row)
			st.keepSchedule(row)
		}
	}
	for _, s := range old {
		st.tx.DeleteSchedule(s.Schedule)
		st.dropSchedule(s)
	}
}

// retireSchedules stops a workflow's schedules but keeps their rows. If they come
// back they are still paused, an interval keeps its steps, and a count stays spent.
func (st *state) retireSchedules(workflow string) {
	for _, s := range slices.Clone(st.schedules.byWorkflow[workflow]) {
		s.Retired, st.schedules.retired[workflow] = true, append(st.schedules.retired[workflow], s.Schedule)
		st.tx.PutSchedule(s.Schedule)
		st.tx.RereadSchedules()
		st.dropSchedule(s)
	}
}

// scheduleID leaves out the policies, so that changing one keeps the schedule's place.
func scheduleID(spec job.Schedule) string {
	text, _ := json.Marshal(job.Schedule{ // Its times were checked, so it encodes.
		Quartz: spec.Quartz, Cron: spec.Cron, Every: spec.Every, At: spec.At.UTC(), After: spec.After, Start: spec.Start.UTC(), Timezone: spec.Timezone,
	})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

func (st *state) dropSchedule(s *schedule) {
	set, is := &st.schedules, func(other *schedule) bool { return other == s }
	st.timers.Remove(&s.timer)
	delete(set.stalled, s)
	set.byWorkflow[s.Workflow] = slices.DeleteFunc(set.byWorkflow[s.Workflow], is)
	set.followers[s.spec.After] = slices.DeleteFunc(set.followers[s.spec.After], is)
}

// next returns the first fire after a time, or zero.
func (s *schedule) next(after store.Time) store.Time {
	at, _ := s.times.Next(after.Std())
	return store.TimeOf(at)
}

// arm sets the timer for the next fire or, so that it is recorded when it
// happens, the next slot that the calendar excludes.
func (st *state) arm(s *schedule) {
	var at store.Time
	if s.times != nil {
		at = s.NextAt
		if at > st.now {
			for _, excluded := range s.times.Excluded(s.HandledUntil.Std(), at.Std(), 1) {
				at = earliest(at, max(store.TimeOf(excluded), s.HandledUntil.Add(time.Minute)))
			}
		}
	}
	st.setTimer(&s.timer, at)
}

// Pause makes a workflow's schedules pass over their slots, on every node and
// across restarts, until [Scheduler.Resume].
func (s *Scheduler) Pause(ctx context.Context, workflow string) error {
	return s.do(ctx, func(st *state) error { return st.setPaused(ctx, workflow, "pause", true) })
}

// Resume undoes [Scheduler.Pause]. The slots in between are not made up for.
func (s *Scheduler) Resume(ctx context.Context, workflow string) error {
	return s.do(ctx, func(st *state) error { return st.setPaused(ctx, workflow, "resume", false) })
}

func (st *state) setPaused(ctx context.Context, workflow, action string, paused bool) error {
	p, schedules := st.planNamed(workflow), st.schedules.byWorkflow[workflow]
	switch {
	case p == nil:
		return noSuchWorkflow(workflow)
	case len(schedules) == 0:
		return refusal.Errorf(ErrConflict, "workflow %q has no schedule", workflow)
	}
	for _, s := range schedules {
		s.Paused = paused
		st.tx.PutSchedule(s.Schedule)
	}
	st.audit(ctx, action, &store.Run{Workflow: workflow, Tenant: p.graph.Tenant}, "")
	return nil
}
