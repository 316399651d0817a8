package schedule

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/internal/rules/periods"
	"github.com/workflowd/workflowd/store"
)

type followerStore interface {
	AddUnfollowed(succeeded *store.Run)
	TakeUnfollowed(limit int) []*store.Run
}

// maxWaitingFollowers bounds the runs that "after" queues behind a stuck one.
const maxWaitingFollowers = 1000

// ExpectUnfollowed says that the database may have runs whose followers have yet to start.
func (set *Set) ExpectUnfollowed() { set.unfollowed = !set.with.Passive }

// follow starts the workflows that run after those which have succeeded, in the
// transaction that records the success. If it cannot, it leaves word for a later one.
func (set *Set) follow() {
	const runsAtOnce = 100
	runs := set.succeeded
	if set.succeeded = nil; set.unfollowed {
		late := set.with.Store.TakeUnfollowed(runsAtOnce)
		if set.unfollowed = false; len(late) == runsAtOnce {
			set.followLater(0)
		}
		runs = slices.Concat(late, runs)
	}
	wanted := map[store.Series]bool{}
	for _, run := range runs {
		if !set.with.Passive && len(wanted) < set.room() {
			for _, s := range set.firedBy(run.Workflow) {
				wanted[store.SeriesOf(s.Workflow)] = true
			}
		}
	}
	if len(wanted) > 0 {
		set.visit(slices.Collect(maps.Keys(wanted)))
	}
	for _, run := range runs {
		if slices.ContainsFunc(set.firedBy(run.Workflow), func(s *schedule) bool {
			series := store.SeriesOf(s.Workflow)
			return !wanted[series] || set.states[series] == nil
		}) {
			set.with.Store.AddUnfollowed(run)
			set.followLater(turn.Pause)
		} else {
			set.startFollowers(run)
		}
	}
}

func (set *Set) followLater(after time.Duration) {
	if !set.with.Passive {
		set.with.Turn.SetBy(&set.following, set.with.Turn.Now.Add(after))
	}
}

// firedBy returns the schedules with no clock that come after a workflow.
func (set *Set) firedBy(workflow string) []*schedule {
	return slices.DeleteFunc(slices.Clone(set.followers[workflow]), func(s *schedule) bool { return s.spec.ByClock() })
}

// news is what a schedule has heard of one upstream since it last fired.
type news struct {
	Runs []int64
	// Counted has the intervals of those runs that count as their slots', and Other those of the rest.
	Counted, Other store.Period
}

// maxHeard bounds the runs of one upstream that a run is told of.
const maxHeard = 1000

func (n news) and(succeeded *store.Run) news {
	if !slices.Contains(n.Runs, succeeded.ID) {
		n.Runs = append(n.Runs[max(0, len(n.Runs)-maxHeard+1):], succeeded.ID)
	}
	switch {
	case succeeded.Start == 0:
	case succeeded.Timeline != nil:
		n.Counted = n.Counted.Hull(succeeded.Period)
	default:
		n.Other = n.Other.Hull(succeeded.Period)
	}
	return n
}

func (set *Set) startFollowers(succeeded *store.Run) {
	for _, s := range set.firedBy(succeeded.Workflow) {
		heard := map[string]news{}
		_ = json.Unmarshal(s.Heard, &heard) // It is null if there is nothing.
		heard[succeeded.Workflow] = heard[succeeded.Workflow].and(succeeded)
		s.Heard = nil
		// What starts no run is kept, so that the next has its interval too.
		if len(heard) < len(s.spec.Upstreams()) || !set.startFollower(s, succeeded, heard) {
			s.Heard, _ = json.Marshal(heard) // Numbers always encode.
		}
		set.with.Store.PutSchedule(s.Schedule)
	}
}

func (set *Set) startFollower(s *schedule, last *store.Run, heard map[string]news) bool {
	var refusal store.Text
	now := set.with.Turn.Now
	switch p := set.with.Plans.Named(s.Workflow); {
	case s.Paused:
		refusal = periods.PassedPaused
	case p == nil:
		refusal = "its workflow was not loaded"
	case set.unfinished(s)+set.stateOf(s).Awaiting > maxWaitingFollowers:
		refusal = periods.PassedCrowded
	case set.queueFullFor(s, p):
		refusal = periods.PassedFull
	default:
		row := set.followerRun(s, heard)
		row.ScheduledAt, row.StartedBy = now, store.Text(fmt.Sprintf("after run %d", last.ID))
		return set.startScheduled(s, p, s.spec.Overlap, row, flow.FollowerOrigin(last, s.ID))
	}
	set.passOver(s, now, now, 1, refusal)
	return false
}

// followerRun returns a run with the interval of its upstream runs.
func (set *Set) followerRun(s *schedule, heard map[string]news) *store.Run {
	var all news
	for _, n := range heard {
		all = news{append(all.Runs, n.Runs...), all.Counted.Hull(n.Counted), all.Other.Hull(n.Other)}
	}
	slices.Sort(all.Runs)
	row := &store.Run{}
	row.AfterRuns, _ = json.Marshal(all.Runs) // Numbers always encode.
	switch t := set.timelineOf(s); {
	case all.Counted.End != 0 && t != nil && t.Borrowed:
		row.Period, row.Timeline = all.Counted, t.ID
		if s.spec.DependsOnPast || len(set.unfinishedIn(t, row.Span)) > 0 {
			row.Await(store.ForData)
		}
	case all.Counted.End != 0 || all.Other.End != 0:
		row.Period = all.Counted.Hull(all.Other)
	}
	return row
}
