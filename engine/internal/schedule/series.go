package schedule

import (
	"maps"
	"slices"
	"time"

	"github.com/workflowd/workflowd/engine/internal/plans"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// A series is the runs of one backfill, or those that one workflow's schedules start.
// Only so many of them go at once, and the rest are held. All that is done for a
// series is done in a visit, under its lock.

type seriesStore interface {
	TrySeries([]store.Series) ([]store.SeriesState, []*store.Schedule)
	Holds(store.Lock) bool
	HeldRuns(s store.Series, limit int) []int64
	SeriesRuns(store.Series) []int64
	HeldSeries() []store.Series
}

type visits struct {
	// planned has the series to visit next, busy those that another node had locked,
	// and stalled those whose missed slots wait for room.
	planned, busy, stalled map[store.Series]struct{}
	// round has those that were planned when it began, and have yet to have their turn.
	round []store.Series
	// states has those that the transaction lockedIn has locked.
	states   map[store.Series]*store.SeriesState
	lockedIn int64
	// retry rings, after pause, for the busy.
	retry    turn.Timer
	pause    time.Duration
	putOffAt store.Time
}

func newVisits() visits {
	return visits{planned: map[store.Series]struct{}{}, busy: map[store.Series]struct{}{}, stalled: map[store.Series]struct{}{}}
}

func (set *Set) plan(series store.Series) { set.planned[series] = struct{}{} }

// Await takes a run that has come to wait for room in its series.
func (set *Set) Await(row *store.Run) { set.plan(row.Series) }

// RunEnded has what follows from a run's end done by [Set.Resolve].
func (set *Set) RunEnded(row *store.Run) {
	if row.Series != "" && !set.with.Passive {
		set.plan(row.Series)
	}
	followed := row.Status == job.Succeeded && row.ParentID == 0 && len(set.followers[row.Workflow]) > 0
	switch {
	case row.Timeline != nil:
		set.reconsiderAround(row.Workflow, row.Span)
		set.reconsiderNext(row)
	case followed && len(set.atlas().Workflow(row.Workflow).Timelines) == 0:
		set.reconsiderAround(row.Workflow, Always)
	}
	// A backfill or a parent asks for one run, and gets no others with it.
	if followed && !row.Series.IsBackfill() && len(set.firedBy(row.Workflow)) > 0 {
		set.succeeded = append(set.succeeded, new(*row))
	}
}

// Resolve does some of what is due, and reports whether it did. The flow must be resolved before each call.
func (set *Set) Resolve() bool {
	switch {
	case len(set.succeeded) > 0 || set.unfollowed:
		set.follow()
	case len(set.planned) == 0:
		return false
	default:
		return set.visitPlanned()
	}
	return true
}

// visitPlanned visits those that the transaction has locked, and then others in the order of their
// names, so that a transaction's rows lie near each other. One that is planned again waits for the next round.
func (set *Set) visitPlanned() bool {
	var all []store.Series
	room := set.room()
	isPlanned := func(series store.Series) bool { _, is := set.planned[series]; return is }
	for series := range set.states {
		if isPlanned(series) {
			all = append(all, series)
		}
	}
	for begun := false; room > 0 && len(all) < len(set.planned); {
		if len(set.round) == 0 {
			if begun {
				break
			}
			set.round = slices.Sorted(maps.Keys(set.planned))
		}
		if series := set.round[0]; isPlanned(series) && set.states[series] == nil {
			all, room, begun = append(all, series), room-1, true
		}
		set.round = set.round[1:]
	}
	if room <= 0 && len(all) < len(set.planned) {
		set.with.Turn.Again = true
	}
	if len(all) > 0 {
		set.visit(all)
	}
	return len(all) > 0
}

// dropOldLocks forgets the series that an earlier transaction had locked.
func (set *Set) dropOldLocks() {
	if set.lockedIn != set.with.Turn.Serial {
		set.states, set.lockedIn = map[store.Series]*store.SeriesState{}, set.with.Turn.Serial
	}
}

// room is how many more series the transaction may lock.
func (set *Set) room() int {
	set.dropOldLocks()
	return store.LocksAtOnce - len(set.states)
}

// visit locks those of some series that it can, and does what is due for them.
func (set *Set) visit(all []store.Series) {
	set.dropOldLocks()
	slices.Sort(all)
	states, schedules := set.with.Store.TrySeries(slices.Compact(all))
	rows := map[string][]*store.Schedule{}
	for _, row := range schedules {
		rows[row.Workflow] = append(rows[row.Workflow], row)
	}
	var locked []*store.SeriesState
	due := 0
	for i := range states {
		state := &states[i]
		delete(set.planned, state.Series)
		workflow, scheduled := state.Series.Workflow()
		if !set.with.Store.Holds(state.Series.Lock()) || scheduled && !set.with.Plans.Settled(workflow) {
			set.putOff(state.Series)
			continue
		}
		locked, set.states[state.Series] = append(locked, state), state
		if scheduled {
			if set.keep(workflow, rows[workflow]); slices.ContainsFunc(set.byWorkflow[workflow], func(s *schedule) bool { return s.isDue(set.with.Turn.Now) }) {
				due++
			}
		}
	}
	set.with.Store.ExpectRuns(due)
	for _, state := range locked {
		delete(set.stalled, state.Series)
		if set.with.Passive {
			continue
		}
		set.letGo(state)
		if workflow, scheduled := state.Series.Workflow(); scheduled {
			set.tend(workflow, rows[workflow])
		}
	}
}

// tend fires a workflow's schedules as they were, brings them up to date, and fires them as they are.
func (set *Set) tend(workflow string, rows []*store.Schedule) {
	set.fire(workflow)
	if _, outdated := set.outdated[workflow]; outdated {
		set.update(workflow, rows)
	}
	for _, s := range set.byWorkflow[workflow] {
		if set.readTimes(s); set.isAstray(s) {
			set.realign(s)
		}
		set.arm(s)
	}
	set.fire(workflow)
}

func (set *Set) putOff(series store.Series) {
	if !set.retry.Queued() {
		if set.with.Turn.Now.Sub(set.putOffAt).Abs() > time.Second {
			set.pause = 0
		}
		set.putOffAt, set.pause = set.with.Turn.Now, turn.LongerPause(set.pause)
		set.with.Turn.Set(&set.retry, set.with.Turn.Now.Add(set.pause))
	}
	set.busy[series] = struct{}{}
}

func (set *Set) revisit() {
	maps.Copy(set.planned, set.busy)
	clear(set.busy)
}

// letGo lets held runs into their lanes, in order, as far as there is room.
func (set *Set) letGo(state *store.SeriesState) {
	const runsAtOnce = 1000
	room := min(state.Limit-state.Active, runsAtOnce)
	if state.Held == 0 || room <= 0 {
		return
	}
	ids := set.with.Store.HeldRuns(state.Series, room)
	if !set.with.Flow.Unhold(ids) || room == runsAtOnce {
		set.putOff(state.Series)
	}
	state.Active, state.Held = state.Active+len(ids), state.Held-len(ids)
}

// stateOf returns that of a schedule's series, which is locked.
func (set *Set) stateOf(s *schedule) *store.SeriesState {
	return set.states[store.SeriesOf(s.Workflow)]
}

// unfinished counts the runs of a schedule's series, leaving out those that wait for data.
func (set *Set) unfinished(s *schedule) int { return set.stateOf(s).Active + set.stateOf(s).Held }

// lock visits a workflow's series for a request. It may fail with [turn.ErrBusy].
func (set *Set) lock(workflow string) error {
	series := store.SeriesOf(workflow)
	if set.visit([]store.Series{series}); set.states[series] == nil {
		return turn.ErrBusy
	}
	return nil
}

// lockWorkflow is lock, and returns the workflow's plan.
func (set *Set) lockWorkflow(workflow string) (*plans.Plan, error) {
	if !set.with.Plans.NamedAtHand(workflow) {
		return nil, turn.ErrBusy
	}
	p := set.with.Plans.Named(workflow)
	if p == nil {
		return nil, turn.NoSuchWorkflow(workflow)
	}
	return p, set.lock(workflow)
}
