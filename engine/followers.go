package engine

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// maxWaitingFollowers bounds the runs that "after" queues behind a stuck one.
const maxWaitingFollowers = 1000

// follow starts the workflows that run after one, in the transaction that records
// its success. A backfill or a parent asks for one run, and gets no others with it.
func (st *state) follow(succeeded *store.Run) {
	switch {
	case succeeded.ParentID != 0 || succeeded.IsBackfill():
	case !st.options.Solo:
		st.startFollowers(succeeded)
	case slices.ContainsFunc(st.tx.Schedules(), func(row *store.Schedule) bool { return comesAfter(row, succeeded.Workflow) }):
		st.tx.AddUnfollowed(succeeded.ID)
	}
}

func comesAfter(row *store.Schedule, workflow string) bool {
	var spec job.Schedule
	return !row.Retired && json.Unmarshal(row.Spec, &spec) == nil && spec.After == workflow
}

// followLate does so for the runs that succeeded in a process which fires no schedules.
func (st *state) followLate() {
	const runsAtOnce = 100
	rows := st.tx.TakeUnfollowed(runsAtOnce)
	for _, row := range rows {
		if row.Status == job.Succeeded {
			st.startFollowers(row)
		}
	}
	st.unfollowed = len(rows) == runsAtOnce
}

func (st *state) startFollowers(succeeded *store.Run) {
	for _, s := range st.schedules.followers[succeeded.Workflow] {
		switch p := st.planNamed(s.Workflow); {
		case s.Paused:
			st.passOver(s, st.now, st.now, 1, passedPaused)
		case p == nil:
			st.passOver(s, st.now, st.now, 1, "its workflow was not loaded")
		case st.series[seriesOf(s)].unfinished() > maxWaitingFollowers:
			st.passOver(s, st.now, st.now, 1, passedOverlap)
		case st.queueFullFor(s, p):
			st.passOver(s, st.now, st.now, 1, passedFull)
		default:
			st.startScheduled(s, p, s.spec.Overlap, &store.Run{
				ScheduledAt: st.now, StartedBy: store.Text(fmt.Sprintf("after run %d", succeeded.ID)), Nonce: followerOrigin(succeeded, s),
			})
		}
	}
}
