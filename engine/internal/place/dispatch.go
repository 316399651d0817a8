package place

import (
	"time"

	"github.com/workflowd/workflowd/engine/internal/worker"
	"github.com/workflowd/workflowd/internal/process/memory"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
	"github.com/workflowd/workflowd/store"
)

// Dispatch claims jobs for the free workers, which start when the transaction commits.
func (p *Placer) Dispatch() {
	p.passTurn()
	if p.gates != nil {
		p.gates.reconsider()
	}
	for p.with.Store.Err() == nil {
		p.showOffers()
		p.claimEach(false, p.queue.Pop)
		if p.takeOffers() {
			break
		}
	}
	p.claimAhead()
	if opensAt := store.TimeOf(p.queue.OpensAt()); opensAt > p.with.Turn.Now {
		p.with.Turn.Set(&p.alarm, opensAt)
	}
}

// claimEach claims the jobs that next takes from the queue.
func (p *Placer) claimEach(ahead bool, next func(now time.Time) (*ticket, dispatch.Needs)) {
	for p.with.Store.Err() == nil && p.queue.Waiting() > 0 && !p.shortOfMemory() {
		t, needs := next(p.with.Turn.Now.Std())
		if t == nil {
			return
		}
		if p.gates != nil {
			p.gates.hold(needs, 1)
		}
		if t.Job == nil {
			p.chooseOffer(t)
			continue
		}
		way := p.route(t.Job)
		if !way.here {
			// The code or the listeners changed while it waited.
			p.release(needs)
			p.Ready(t.Job)
			continue
		}
		ex := &worker.Execution{Body: way.body, Holds: needs, Ahead: ahead}
		p.flow.Claim(t.Job, &ex.Assignment)
		ex.Suspect = p.mayCrash(t.Job)
		p.launch(ex)
		// A run that has begun may leave its lane empty, and the next one's jobs
		// must be in line before the next choice.
		p.flow.Resolve()
	}
}

func (p *Placer) launch(ex *worker.Execution) {
	if ex.Spec.InPod() {
		p.launchPod(ex)
	}
	now, pool := p.with.Turn.Now, ex.Holds.Pool
	p.with.Pool.Prepare(ex, now)
	if pool == "" || ex.Detached {
		return
	}
	if rate := p.config.Pools[pool].Rate; rate.Starts > 0 {
		if now.Sub(p.tidiedAt[pool]).Abs() >= time.Second {
			p.tidiedAt[pool] = now
			p.with.Store.ForgetPoolStarts(pool, now.Add(-rate.Per))
		}
		p.with.Store.AddPoolStart(store.PoolStart{Pool: pool, StartedAt: now})
	}
}

// shortOfMemory reports whether the node must wait for one of its jobs to end.
func (p *Placer) shortOfMemory() bool {
	const readEvery = 100 * time.Millisecond
	if p.queue.Running() == 0 {
		return false
	}
	if time.Since(p.gaugedAt) > readEvery {
		p.gaugedAt, p.lowMemory = time.Now(), memory.Low(p.with.Gauges())
	}
	return p.lowMemory
}

// Save ends the transaction's placing: it offers what this node will not start, and
// records what it holds and wants. Working is whether the node has dispatched. It
// returns whether the node could do more than it has.
func (p *Placer) Save(working bool) (hungry bool) {
	if p.gates == nil {
		return false
	}
	held := p.relieve()
	p.offerExports()
	hungry = working && p.queue.Free() > 0 && (!p.lowMemory || p.queue.Running() == 0)
	p.gates.publish(hungry)
	return hungry && !held
}
