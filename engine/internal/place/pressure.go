package place

import (
	"time"

	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/store"
)

// Passing a job to another node takes a few round trips, so it pays only if the job
// would otherwise wait for longer.
const (
	// slowJob is a mean length at which it pays, and quietLimit a time with no job ending.
	slowJob    = 3 * time.Millisecond
	quietLimit = 20 * time.Millisecond
	// After stuckLimit with no job ending, jobs are offered even if all nodes are busy,
	// so that the first worker to come free anywhere takes the most urgent.
	stuckLimit = 250 * time.Millisecond
	// calmLimit is how long pressure, or a partner's appetite, is remembered.
	calmLimit = time.Second
)

// pressure is how badly the node's ready jobs wait for its workers.
type pressure struct {
	// pace is a moving mean of how long jobs take.
	pace time.Duration
	// quietSince is when a job last ended, or jobs began to wait if that was later.
	quietSince, pressedAt store.Time
	pressedIn             int64
	waiting               bool
	timer                 turn.Timer
	// idle has when each partner last took an offer for want of other work.
	idle map[store.Ref]store.Time
}

func (s *pressure) noteReturn(o *work.Outcome, now store.Time) {
	if s.quietSince = now; o.StartedAt != 0 {
		// One job that was kept from the CPU must not count for many.
		s.pace += (min(o.FinishedAt.Sub(o.StartedAt), 3*slowJob) - s.pace) / 8
	}
}

// Pressed reports whether this transaction found jobs waiting too long for the node's workers.
func (p *Placer) Pressed() bool { return p.pressure.pressedIn == p.with.Turn.Serial }

// relieve gives work away if the node is pressed, and reports whether any job waits for its workers or memory.
func (p *Placer) relieve() (waiting bool) {
	s, now := &p.pressure, p.with.Turn.Now
	if p.with.View.HasHelpers() {
		for range p.queue.Spare {
			waiting = true
			break
		}
	}
	if waiting && !s.waiting {
		s.quietSince = now
	}
	s.waiting = waiting
	quiet := now.Sub(s.quietSince)
	switch {
	case waiting && (s.pace > slowJob || quiet >= quietLimit):
		s.pressedAt, s.pressedIn = now, p.with.Turn.Serial
		p.flow.Share(2 * p.config.WorkerLimit())
		if p.offerSpare(quiet >= stuckLimit); quiet < stuckLimit {
			p.with.Turn.SetBy(&s.timer, s.quietSince.Add(stuckLimit))
		}
	case waiting:
		p.with.Turn.SetBy(&s.timer, s.quietSince.Add(quietLimit))
		fallthrough
	default:
		p.flow.Ease(now.Sub(s.pressedAt).Abs() > calmLimit)
	}
	return waiting
}

// offerSpare offers the first of the waiting jobs, as many as partners have appetite for.
func (p *Placer) offerSpare(stuck bool) {
	appetite := 0
	for m := range p.with.View.Helpers {
		if m.Hungry || p.with.Turn.Now.Sub(p.pressure.idle[m.ID]) < calmLimit {
			appetite += 2 * m.Own.WorkerLimit()
		}
	}
	if stuck {
		appetite = max(appetite, p.config.WorkerLimit())
	}
	if appetite == 0 {
		return
	}
	for t := range p.queue.Spare {
		v := t.Job
		if !stuck && p.flow.IsLoose(v.Run) {
			continue
		}
		if way := p.routeWidely(v, p.bodyOf(v.Run.Plan, v.Spec)); len(way.others) > 0 {
			if c := p.classOf(v, way); c.offered < appetite && p.mayOfferMore() {
				p.queue.Remove(t)
				p.offer(p.exports.add(v, c))
			}
		}
	}
}

// Took records that a node took one of this node's offers.
func (p *Placer) Took(call work.Call, at store.Time, idle bool) {
	s := &p.pressure
	if s.idle == nil {
		s.idle = map[store.Ref]store.Time{}
	}
	if delete(s.idle, call.Node); idle {
		s.idle[call.Node] = p.with.Turn.Now
	}
	p.flow.Took(call, at)
}
