package schedule

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

type followerStore interface {
	AddUnfollowed(runID int64)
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
		runs = slices.Concat(slices.DeleteFunc(late, func(row *store.Run) bool { return row.Status != job.Succeeded }), runs)
	}
	wanted := map[store.Series]bool{}
	for _, run := range runs {
		if !set.with.Passive && len(wanted) < set.room() {
			for _, s := range set.followers[run.Workflow] {
				wanted[store.SeriesOf(s.Workflow)] = true
			}
		}
	}
	if len(wanted) > 0 {
		set.visit(slices.Collect(maps.Keys(wanted)))
	}
	for _, run := range runs {
		if slices.ContainsFunc(set.followers[run.Workflow], func(s *schedule) bool {
			series := store.SeriesOf(s.Workflow)
			return !wanted[series] || set.states[series] == nil
		}) {
			set.with.Store.AddUnfollowed(run.ID)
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

func (set *Set) startFollowers(succeeded *store.Run) {
	now := set.with.Turn.Now
	for _, s := range set.followers[succeeded.Workflow] {
		switch p := set.with.Plans.Named(s.Workflow); {
		case s.Paused:
			set.passOver(s, now, now, 1, passedPaused)
		case p == nil:
			set.passOver(s, now, now, 1, "its workflow was not loaded")
		case set.unfinished(s) > maxWaitingFollowers:
			set.passOver(s, now, now, 1, passedOverlap)
		case set.queueFullFor(s, p):
			set.passOver(s, now, now, 1, passedFull)
		default:
			row := &store.Run{ScheduledAt: now, StartedBy: store.Text(fmt.Sprintf("after run %d", succeeded.ID))}
			set.startScheduled(s, p, s.spec.Overlap, row, flow.FollowerOrigin(succeeded, s.ID))
		}
	}
}
