package engine

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

const (
	// lateLimit is how late a running node may fire a slot before it is a misfire.
	lateLimit = time.Minute
	// catchUpWindow is how far back "misfire: all" reaches.
	catchUpWindow = 30 * 24 * time.Hour
	// maxWaitingSlots bounds, for each schedule, the runs that queue behind a stuck one.
	maxWaitingSlots = 10

	startedBySchedule = "schedule"
	scheduleSeries    = "schedule:"
)

// Why slots are passed over.
const (
	passedPaused   = "paused"
	passedExcluded = "excluded by the calendar"
	passedMissed   = "missed"
	passedOverlap  = "an earlier run was unfinished"
	passedFull     = "the queue was full"
	passedInvalid  = "its params do not fit the workflow"
)

// fire deals with all of a schedule's slots up to now. Its place moves on in the
// transaction that stores their runs, so no slot is lost or started twice.
func (st *state) fire(s *schedule) {
	delete(st.schedules.stalled, s)
	if s.times == nil {
		return
	}
	// after is where the slots still to be dealt with begin.
	after, missedUntil := st.now, max(st.since, st.now.Add(-lateLimit))
	if s.NextAt != 0 && s.NextAt <= st.now {
		after = max(s.HandledUntil, s.NextAt-1)
	}
	switch {
	case s.Paused:
		after = st.passSpan(s, after, st.now, passedPaused)
	case after >= missedUntil:
	case s.spec.Misfire == job.MisfireSkip:
		after = st.passSpan(s, after, missedUntil, passedMissed)
	case s.spec.Misfire == job.MisfireAll:
		after = st.passSpan(s, after, st.now.Add(-catchUpWindow), passedMissed)
	default:
		if last, found := s.times.Last(after.Std(), missedUntil.Std()); found {
			after = st.passSpan(s, after, store.TimeOf(last)-1, passedMissed)
		}
	}
	for slot := s.next(after); slot != 0 && slot <= st.now; slot = s.next(slot) {
		if !st.startSlot(s, slot, slot <= missedUntil) {
			st.handled(s, slot-1)
			st.timers.Remove(&s.timer)
			st.schedules.stalled[s] = struct{}{}
			return
		}
	}
	st.handled(s, st.now)
	st.arm(s)
}

// handled moves a schedule's place on.
func (st *state) handled(s *schedule, until store.Time) {
	until = max(until, s.HandledUntil)
	next := s.next(until)
	if until == s.HandledUntil && next == s.NextAt {
		return
	}
	if excluded := s.times.Excluded(s.HandledUntil.Std(), until.Std(), st.countLimit()); len(excluded) > 0 {
		st.passOver(s, store.TimeOf(excluded[0]), store.TimeOf(excluded[len(excluded)-1]), len(excluded), passedExcluded)
	}
	s.HandledUntil, s.NextAt = until, next
	st.tx.PutSchedule(s.Schedule)
}

// startSlot starts a slot's run or passes it over. It returns false if the slot
// must wait for room.
func (st *state) startSlot(s *schedule, slot store.Time, missed bool) bool {
	p, overlap := st.registered[s.Workflow], s.spec.Overlap
	if p == nil {
		return true
	}
	siblings := st.schedules.byWorkflow[s.Workflow]
	// A lone schedule that is on time knows that nothing else has taken its slot.
	mayBeTaken := missed || slot < st.now.Add(-time.Second) || slot <= s.LastAt || len(siblings) > 1
	if mayBeTaken && slices.ContainsFunc(st.tx.Slots(s.Workflow, slot, slot), st.ownerTest(s, p.graph)) {
		return true
	}
	catchingUp := s.spec.Misfire == job.MisfireAll && missed
	// Runs of one time, from schedules with different params, wait for each other.
	together := slices.ContainsFunc(siblings, func(other *schedule) bool { return other.LastAt == slot })
	if overlap == "" || (catchingUp || together) && overlap != job.OverlapAllow {
		overlap = job.OverlapQueue
	}
	crowded := st.series[seriesOf(s)].unfinished() > maxWaitingSlots*len(siblings) && (overlap == job.OverlapQueue || catchingUp)
	full := st.queueFullFor(s, p)
	switch {
	case (crowded || full) && s.spec.Misfire == job.MisfireAll:
		return false
	case crowded:
		st.passOver(s, slot, slot, 1, passedOverlap)
	case full:
		st.passOver(s, slot, slot, 1, passedFull)
	default:
		st.startScheduled(s, p, overlap, &store.Run{ScheduledAt: slot, StartedBy: startedBySchedule, Nonce: st.slotOrigin(slot, 0)})
	}
	return true
}

// ownerTest returns a test of whether a run of the same time is that of s's slot.
// Schedules with the same params share a slot, and those with others do not.
func (st *state) ownerTest(s *schedule, g *job.Graph) func(store.Slot) bool {
	starts := func(s *schedule, run store.Slot) bool {
		params, err := g.ResolveParams(s.spec.Params)
		return err == nil && sameJSON(store.JSON(params), run.Params)
	}
	return func(run store.Slot) bool {
		siblings := st.schedules.byWorkflow[s.Workflow]
		return len(siblings) == 1 || starts(s, run) || !slices.ContainsFunc(siblings, func(other *schedule) bool { return starts(other, run) })
	}
}

// queueFullFor lets a schedule with no unfinished run past a full queue, so that
// a flood of other runs costs it no slot.
func (st *state) queueFullFor(s *schedule, p *plan) bool {
	return st.series[seriesOf(s)].unfinished() > 0 && st.checkRoom(p.graph.Tenant, 1) != nil
}

func seriesOf(s *schedule) store.Text { return store.Text(scheduleSeries + s.Workflow) }

// startScheduled stores a schedule's run, as its overlap policy says.
func (st *state) startScheduled(s *schedule, p *plan, overlap job.OverlapPolicy, row *store.Run) {
	earlier, slot := st.series[seriesOf(s)], row.ScheduledAt
	overlaps := earlier.unfinished() > 0
	params, err := p.graph.ResolveParams(s.spec.Params)
	switch {
	case err != nil:
		st.passOver(s, slot, slot, 1, passedInvalid)
		return
	case overlaps && overlap == job.OverlapSkip:
		st.passOver(s, slot, slot, 1, passedOverlap)
		return
	case overlaps && overlap == job.OverlapReplace:
		ids := slices.Clone(earlier.active)
		for _, held := range earlier.held {
			ids = append(ids, held.id)
		}
		for _, id := range ids {
			if old := st.row(id); old != nil {
				st.cancel(old, store.PlainCancel, "a later slot of its schedule")
			}
		}
	}
	row.Params, row.Tenant, row.CreatedAt = store.JSON(params), p.graph.Tenant, st.clock.now()
	row.Series, row.SeriesLimit, row.Held = seriesOf(s), 1, overlaps && overlap != job.OverlapAllow
	st.create(p, row)
	s.LastAt, s.PassReason, s.PassSince = max(s.LastAt, slot), "", 0
	st.tx.PutSchedule(s.Schedule)
}

// passSpan passes over the slots in (after, until], and returns where the rest begin.
func (st *state) passSpan(s *schedule, after, until store.Time, reason store.Text) store.Time {
	if last, found := s.times.Last(after.Std(), until.Std()); found {
		limit := st.countLimit()
		if s.spec.Every > 0 && s.spec.Calendar == "" {
			limit = math.MaxInt32 // These are counted by division.
		}
		st.passOver(s, s.next(after), store.TimeOf(last), s.times.Count(after.Std(), until.Std(), limit), reason)
	}
	return max(after, until)
}

// countLimit bounds the counting of slots one by one, so that start-up stays
// quick after any outage.
func (st *state) countLimit() int { return max(100, 1_000_000/len(st.schedules.byWorkflow)) }

// passOver records slots that start no run. Slots in a row with one reason share a record.
func (st *state) passOver(s *schedule, first, last store.Time, slots int, reason store.Text) {
	if s.PassReason != reason {
		s.PassReason, s.PassSince = reason, first
		st.tx.PutSchedule(s.Schedule)
	}
	st.tx.PassOver(store.PassedOver{Workflow: s.Workflow, ScheduleID: s.ID, FirstAt: s.PassSince, LastAt: last, Slots: slots, Reason: string(reason)})
}

func (st *state) wakeStalledSchedules() {
	for _, s := range slices.Collect(maps.Keys(st.schedules.stalled)) {
		st.fire(s)
	}
}

// feedStalledSchedules goes on with missed slots as a series makes room.
func (st *state) feedStalledSchedules(series store.Text) {
	workflow, isScheduled := strings.CutPrefix(string(series), scheduleSeries)
	if !isScheduled {
		return
	}
	for _, s := range st.schedules.byWorkflow[workflow] {
		if _, stalled := st.schedules.stalled[s]; stalled {
			st.fire(s)
		}
	}
}
