package engine

import (
	"time"

	"github.com/workflowd/workflowd/internal/memory"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// offer puts a triggered job in line for a worker of this node.
func (st *state) offer(v *vertex) {
	r := v.run
	_, owned := st.peers[r.OwnerID]
	if body, _ := st.workFor(v); owned || body == nil {
		st.park(v)
		return
	}
	if v.ticket.Queued() {
		return
	}
	st.withdraw(v)
	v.ticket.Job, v.ticket.Run, v.ticket.Priority, v.readyAt = v, r.ID, r.Priority+v.job.Priority, st.now
	if r.remaining != nil && v.index >= 0 {
		v.ticket.Remaining = r.remaining[v.index]
	}
	st.ready.Push(&v.ticket, v.needs())
}

// workFor returns what this node can do for a job: run its body, or only have its
// gates asked in a visit, or nothing.
func (st *state) workFor(v *vertex) (body job.Func, visit bool) {
	elsewhere, onlyHere := st.gatesOf(v)
	if body = st.bodyOf(v); body != nil && !elsewhere {
		return body, false
	}
	if onlyHere {
		return st.Job(job.Noop), true
	}
	return nil, false
}

// bodyOf returns the code of a job, or nil if this node lacks it.
func (st *state) bodyOf(v *vertex) job.Func {
	r := v.run
	if v == r.opening {
		return st.Job(job.Noop)
	}
	j := &r.plan.graph.Jobs[v.index]
	switch {
	case j.Workflow != "" && (v.task == nil || v.task.ChildID == 0) && st.planNamed(j.Workflow) == nil:
		return nil
	case !j.NeedsWorker():
		return st.Job(job.Noop)
	}
	if j.Func != nil && !r.plan.live {
		current := st.registered[r.Workflow]
		if current == nil {
			return nil
		}
		i, exists := current.graph.Index(j.Name)
		if !exists {
			return nil
		}
		j = &current.graph.Jobs[i]
	}
	switch {
	case j.Uses != "":
		return st.Job(j.Uses)
	case j.Run != nil:
		return st.commands.Job(j.Run)
	}
	return j.Func
}

// park sets a job aside until the registry or the cluster changes.
func (st *state) park(v *vertex) {
	st.withdraw(v)
	st.parked[v] = struct{}{}
}

func (st *state) unpark() {
	for v := range st.parked {
		st.touch(v)
	}
}

// dispatch claims ready jobs for the free workers. They start when the
// transaction commits.
func (st *state) dispatch() {
	if st.draining || !st.leased() {
		return
	}
	for st.tx.Err() == nil && st.ready.Waiting() > 0 && !st.shortOfMemory() {
		ticket, needs := st.ready.Pop(st.now.Std())
		if ticket == nil {
			return
		}
		v := ticket.Job
		body, visit := st.workFor(v)
		if body == nil {
			// Its workflow was removed while it waited.
			st.ready.Release(needs, true)
			st.park(v)
			continue
		}
		st.beginAttempt(v, store.TaskRunning)
		v.execution = st.newExecution(v, body, needs)
		v.execution.visit = visit
		st.effects.launches = append(st.effects.launches, v.execution)
		if needs.Pool != "" && st.cfg.Pools[needs.Pool].Rate.Starts > 0 {
			st.tx.AddPoolStart(store.PoolStart{Pool: needs.Pool, StartedAt: st.now})
			st.ratedAt = st.now
		}
		// A run that has begun may leave its lane empty, and the next one's jobs
		// must be in line before the next choice.
		st.resolve()
	}
}

// shortOfMemory reports whether the node must wait for one of its jobs to end.
func (st *state) shortOfMemory() bool {
	const readEvery = 100 * time.Millisecond
	if st.ready.Running() == 0 {
		return false
	}
	if time.Since(st.gaugedAt) > readEvery {
		st.gaugedAt, st.lowMemory = time.Now(), memory.Low(st.gauges())
	}
	return st.lowMemory
}

// forgetPoolStarts deletes the starts that no longer count against a rate.
func (st *state) forgetPoolStarts() {
	if st.ratedAt == 0 {
		return
	}
	st.ratedAt = 0
	for name, pool := range st.cfg.Pools {
		if pool.Rate.Starts > 0 {
			st.tx.ForgetPoolStarts(name, st.now.Add(-pool.Rate.Per))
		}
	}
}
