package engine

import (
	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// backlog knows of the queued runs, most of which are only on disk.
type backlog struct {
	lanes  map[store.Lane]*lane
	queued queuedCounts
}

// lane keeps the oldest few of its queued runs in memory. They all begin with the
// same jobs, so while one of those few cannot begin, none behind it could. A run
// leaves its lane with its first job, and not with the call of its run listeners.
type lane struct {
	key store.Lane
	// inMemory counts its runs in memory, and jobs their jobs.
	inMemory, jobs int
	// onDisk is no greater than the id of any run that is only on disk, or zero if none is.
	onDisk int64
}

// A lane takes runs into memory until it has that many, or that many jobs.
const (
	laneRuns = 256
	laneJobs = 10_000
)

func (l *lane) hasRoom() bool { return l.inMemory < laneRuns && l.jobs < laneJobs }

type queuedCounts struct {
	total    int
	byTenant map[string]int
}

func (q *queuedCounts) add(tenant string, change int) {
	q.total += change
	q.byTenant[tenant] += change
}

func (st *state) countQueued(tenant string, change int) {
	st.queued.add(tenant, change)
	st.tx.CountQueued(tenant, change)
}

func (st *state) readQueue() {
	st.backlog = backlog{lanes: map[store.Lane]*lane{}, queued: queuedCounts{byTenant: map[string]int{}}}
	if st.options.Solo {
		return
	}
	for tenant, count := range st.tx.QueuedRuns() {
		st.queued.add(tenant, count)
	}
	for _, key := range st.tx.Lanes() {
		l := st.lane(key)
		l.onDisk, st.hungryLanes = 1, append(st.hungryLanes, l)
	}
}

// checkRoom refuses more runs than the queue has room for.
func (st *state) checkRoom(tenant string, runs int) error {
	if limit := st.cfg.Tenants[tenant].MaxQueuedRuns; limit > 0 && st.queued.byTenant[tenant]+runs > limit {
		return refusal.Errorf(ErrQueueFull, "the queue of tenant %q is full: its limit, max_queued_runs, is %d", tenant, limit)
	}
	if limit := st.cfg.QueueLimit(); st.queued.total+runs > limit {
		return refusal.Errorf(ErrQueueFull, "the queue is full: its limit, max_queued_runs, is %d", limit)
	}
	return nil
}

func (st *state) lane(key store.Lane) *lane {
	l := st.lanes[key]
	if l == nil {
		l = &lane{key: key}
		st.lanes[key] = l
	}
	return l
}

// enqueue takes a queued run into memory if it is near the front of its lane.
func (st *state) enqueue(row *store.Run) {
	if row.Held || st.runs[row.ID] != nil {
		return
	}
	if st.options.Solo {
		st.project(row)
		return
	}
	switch l := st.lane(row.Lane()); {
	case l.onDisk == 0 && l.hasRoom():
		st.project(row)
	case l.onDisk == 0 || row.ID < l.onDisk:
		l.onDisk = row.ID
	}
}

func (st *state) enterLane(r *run) {
	// Another node's own run does not stand for the rest of its lane.
	if _, owned := st.peers[r.OwnerID]; !owned {
		r.lane = st.lane(r.Lane())
		r.lane.inMemory++
		r.lane.jobs += r.Jobs
	}
}

// leaveQueue is called as a run's status changes on this node.
func (st *state) leaveQueue(r *run) {
	if r.Status == job.Queued {
		st.countQueued(r.Tenant, -1)
	}
}

func (st *state) leaveLane(r *run) {
	l := r.lane
	if l == nil {
		return
	}
	r.lane = nil
	l.jobs -= r.Jobs
	switch l.inMemory--; {
	case l.inMemory == 0 && l.onDisk != 0:
		st.hungryLanes = append(st.hungryLanes, l)
	case l.inMemory == 0:
		delete(st.lanes, l.key)
	}
}

// admit refills a lane that has no queued run left in memory.
func (st *state) admit() {
	last := len(st.hungryLanes) - 1
	l := st.hungryLanes[last]
	st.hungryLanes = st.hungryLanes[:last]
	for l.inMemory == 0 && l.onDisk != 0 {
		p := st.planOf(l.key.Definition)
		if p == nil {
			return
		}
		limit := min(laneRuns, laneJobs/len(p.graph.Jobs)+1)
		rows := st.tx.LaneRuns(l.key, l.onDisk, limit)
		if l.onDisk = 0; len(rows) == limit {
			l.onDisk = rows[limit-1].ID + 1
		}
		for _, row := range rows {
			if st.runs[row.ID] == nil {
				st.project(row)
			}
		}
	}
}
