package engine

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/workflowd/workflowd/engine/internal/alerts"
	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/listening"
	"github.com/workflowd/workflowd/engine/internal/membership"
	"github.com/workflowd/workflowd/engine/internal/permits"
	"github.com/workflowd/workflowd/engine/internal/place"
	"github.com/workflowd/workflowd/engine/internal/plans"
	"github.com/workflowd/workflowd/engine/internal/schedule"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// loop is the commit loop: the one goroutine of a node that writes. It has no timer. A
// batch is whatever arrived during the commit before it.
type loop struct {
	scheduler *Scheduler
	tx        transaction
	turn      turn.Turn
	// news is what the transaction has yet to look into.
	news store.News

	// These outlast a failed commit.
	members    *membership.Membership
	roster     *listening.Roster
	plans      *plans.Catalog
	registered schedule.Registered
	// deployed has the revisions whose workflows are in plans.
	deployed  []int64
	publisher publisher
	triage    triage
	claims    claims
	// mailed is true if it has sent mail to a run since its last tick. On SQLite that is all the news of it.
	mailed bool
	// since is when this node began to fire schedules.
	since    store.Time
	draining bool
	// drained is closed once no job runs here, and gone once the node has left.
	drained, gone chan struct{}
	markDrained   func()
	// openInbox goes before the effects of the first commit, since a job that it launches may have a request at once.
	openInbox func()

	// These are projections of the database. Flow is nil until the next transaction builds them.
	flow      *flow.Flow
	placer    *place.Placer
	schedules *schedule.Set
	permits   *permits.Desk
	ledger    *listening.Ledger
	alerts    *alerts.Raiser
	balance   balance

	// These are the open transaction's.
	events []Event
	ended  []job.Run
	// unanswered has the mail that has been taken and not yet acted on.
	unanswered []letter
}

// transaction is whichever is open, so that the parts can keep it as their store.
type transaction struct{ *store.Tx }

func newLoop(s *Scheduler) *loop {
	l := &loop{scheduler: s, registered: schedule.Registered{}, drained: make(chan struct{}), gone: make(chan struct{})}
	l.claims.runs, l.triage.barred = map[int64]bool{}, map[int64]bool{}
	l.markDrained = sync.OnceFunc(func() { close(l.drained) })
	l.openInbox = sync.OnceFunc(s.inbox.open)
	l.members = membership.New(membership.Setup{
		Store: &l.tx, Turn: &l.turn, Log: s.log, Shared: s.store.Shared(), Private: s.role.private, MayReap: s.lease.steady, Labels: s.options.Labels,
	})
	l.roster, l.plans = listening.NewRoster(s.Registry, &l.members.View), plans.New(&l.tx, &l.turn, &s.courier)
	return l
}

// patience is how long a request waits for a failing database.
const patience = 5 * time.Second

func (l *loop) run() {
	s := l.scheduler
	defer func() { s.inbox.put(func(b *batch) { b.requests = append(b.requests, l.triage.withheld...) }) }()
	for {
		select {
		case <-s.life.Done():
			return
		case <-s.inbox.wake:
		}
		b := l.take()
		if !b.needsTransaction() {
			l.answer(&b)
		} else if !l.persist(&b) {
			return
		}
		for len(l.triage.withheld) > 0 {
			alone := batch{requests: l.triage.withheld[:1:1]}
			if l.triage.withheld = l.triage.withheld[1:]; !l.persist(&alone) {
				return
			}
		}
		if b.flags&leaving != 0 {
			s.inbox.close()
			close(l.gone)
			return
		}
	}
}

func (l *loop) take() batch {
	r := room{keys: math.MaxInt, bytes: 768 << 10}
	if l.scheduler.store.Shared() {
		r.keys = store.LocksAtOnce
	}
	return l.scheduler.inbox.take(r)
}

// persist commits a batch, however many tries that takes, since an outcome must
// not be lost. It returns false if the scheduler stopped first.
func (l *loop) persist(b *batch) bool {
	s := l.scheduler
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := l.commit(b)
		if err == nil {
			return true
		}
		if store.RefusesData(err) && s.life.Err() == nil && l.refused(b, err) {
			delay = 5 * time.Millisecond
			continue
		}
		// What may have taken effect must not be applied twice.
		b.refuse(err, errors.Is(err, store.ErrInDoubt) || errors.Is(err, store.ErrFilesLost) || s.life.Err() != nil)
		s.inbox.put(func(next *batch) { next.refuse(err, false) })
		if l.draining && errors.Is(err, store.ErrFilesLost) {
			// No outcome can be kept, so there is nothing to wait for.
			s.inbox.put(func(next *batch) { next.append(*b) })
			l.markDrained()
			close(l.gone)
			return false
		}
		select {
		case <-time.After(delay):
			b.append(s.inbox.take(room{}))
		case <-s.life.Done():
			s.inbox.put(func(next *batch) { next.append(*b) })
			return false
		}
	}
}

// commit decides a batch in one transaction, and then acts on the decisions. If
// it fails, it leaves no trace but the loss of the projections.
func (l *loop) commit(b *batch) (err error) {
	s, began := l.scheduler, time.Now()
	s.health.begin(began)
	defer func() {
		if s.health.end(s.log, err); err != nil {
			l.forget(err)
		}
	}()
	l.draining = l.draining || b.flags&draining != 0
	if err := l.join(); err != nil {
		return err
	}
	if l.tx.Tx, err = s.store.Begin(); err != nil {
		return err
	}
	l.turn.Begin(s.clock.now())
	l.decide(b)
	l.tx.Unacknowledged = !b.asksForChange() && len(l.ended) == 0
	if err := l.tx.Commit(); err != nil {
		return err
	}
	l.act(b, began)
	if b.flags&ticked != 0 {
		if err := s.store.Tidy(s.life); err != nil && s.life.Err() == nil {
			s.log.Warn("tidying the database failed", "error", err)
		}
	}
	return nil
}

// catchUpWith keeps the transaction's time from lying before what it has just read of other nodes' work.
func (l *loop) catchUpWith(databaseNow store.Time, askedAt time.Time) {
	l.scheduler.clock.setBy(databaseNow, askedAt)
	l.turn.Now = max(l.turn.Now, l.scheduler.clock.now())
}

// forget drops all that rests on a transaction which has failed.
func (l *loop) forget(cause error) {
	if l.triage.touched = nil; l.flow != nil {
		l.triage.touched = l.flow.Touched()
	}
	l.flow, l.events, l.ended, l.unanswered = nil, nil, nil, nil
	l.scheduler.workers.Rollback()
	if errors.Is(cause, store.ErrFenced) && l.members.View.Self != 0 {
		l.members.Fenced()
		l.claims.lost = true
		l.scheduler.workers.StopAll(work.Stale)
	}
}

// act is all that follows a commit.
func (l *loop) act(b *batch, began time.Time) {
	s, events, ended := l.scheduler, l.events, l.ended
	l.events, l.ended = nil, nil
	l.openInbox()
	s.lease.partnered.Store(l.members.View.HasHelpers())
	s.workers.Commit()
	l.turn.Committed()
	s.observers.tell(Commit{Events: events, effort: l.tx.Effort()}, l.tx.Wrote(), time.Since(began))
	l.answer(b)
	s.endings.announce(ended)
	l.flow.ForgetEnded()
	if l.nextTrial(); l.turn.Again {
		s.inbox.raise(woken)
	}
	s.clock.wakeAt(l.turn.NextRing())
	l.tx.Tx = nil
	// All jobs may have been stopped since the claim, before these were among them.
	var stop work.Stop
	switch {
	case s.interrupting.Load():
		stop = work.Shutdown
	case !s.leased():
		stop = work.LeaseLost
	}
	s.workers.Launch(l.flow.Config.WorkerLimit(), stop)
}

func (l *loop) answer(b *batch) {
	for _, r := range b.requests {
		if r.err == nil && r.committed != nil {
			r.committed(l)
		}
		r.answer(r.err)
	}
}
