package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// commitLoop is the one goroutine that writes. It has no timer: a batch is
// whatever arrived during the commit before it. Its fields outlast its state.
type commitLoop struct {
	*Scheduler
	// state is nil until the next transaction builds it from the database.
	state *state
	// node is this process's row. Its ID is zero until it has joined.
	node store.Node
	// listed has the workflows that this node has put in the catalog.
	listed map[string]listing
	// since is when this node began to fire schedules.
	since    store.Time
	draining bool
	// drained is closed once no job runs here, and gone once the node has left.
	drained, gone chan struct{}
	markDrained   func()
	// identity is the database's, once it has been needed.
	identity string
	// lastCallSeq is that of the last row of listeners' calls.
	lastCallSeq int64
}

// patience is how long a request waits for a failing database.
const patience = 5 * time.Second

func (l *commitLoop) run() {
	for {
		select {
		case <-l.life.Done():
			return
		case <-l.inbox.wake:
		}
		if b := l.inbox.take(); !b.empty() && !l.persist(&b) {
			return
		}
		if l.state != nil && l.state.left {
			l.inbox.close()
			close(l.gone)
			return
		}
	}
}

// persist commits a batch, however many tries that takes, since an outcome must
// not be lost. It returns false if the scheduler stopped first.
func (l *commitLoop) persist(b *batch) bool {
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := l.commit(b)
		if err == nil {
			return true
		}
		b.requests = slices.DeleteFunc(b.requests, func(r *request) bool {
			// What may have taken effect must not be applied twice.
			hopeless := errors.Is(err, store.ErrInDoubt) || errors.Is(err, store.ErrFilesLost) ||
				time.Since(r.since) > patience || l.life.Err() != nil
			if hopeless {
				r.answer(refusal.Errorf(ErrUnavailable, "%w", err))
			}
			return hopeless
		})
		if l.draining && errors.Is(err, store.ErrFilesLost) {
			// No outcome can be kept, so there is nothing to wait for.
			l.inbox.put(func(next *batch) { next.append(*b) })
			l.markDrained()
			close(l.gone)
			return false
		}
		select {
		case <-time.After(delay):
			b.append(l.inbox.take())
		case <-l.life.Done():
			l.inbox.put(func(next *batch) { next.append(*b) })
			return false
		}
	}
}

// commit decides a batch in one transaction, and then acts on the decisions. If
// it fails, it leaves no trace but the loss of the state.
func (l *commitLoop) commit(b *batch) (err error) {
	began := time.Now()
	l.health.begin(began)
	defer func() { l.health.end(l.log, err) }()
	l.draining = l.draining || b.flags&draining != 0

	tx, err := l.store.Begin()
	if err != nil {
		l.state = nil
		return err
	}
	l.clock.setBy(tx.Now)
	st := l.catchUp(tx, b.flags)
	st.decide(b)
	tx.Unacknowledged = len(b.requests) == 0 && len(st.effects.ended) == 0
	if err := tx.Commit(); err != nil {
		l.state = nil
		return err
	}
	l.state = st
	st.act(b, began)
	if b.flags&ticked != 0 {
		if err := l.store.Tidy(l.life, began); err != nil && l.life.Err() == nil {
			l.log.Warn("tidying the database failed", "error", err)
		}
	}
	return nil
}

// decide makes all of a transaction's writes.
func (st *state) decide(b *batch) {
	st.tendCalls(b.flags)
	// What was read from the database takes effect before anything new does.
	st.resolve()
	for _, log := range b.logs {
		st.saveLog(log)
	}
	for _, o := range b.outcomes {
		st.takeOutcome(o)
	}
	st.handleDue()
	if st.unfollowed {
		st.followLate()
	}
	if b.flags&ticked != 0 {
		st.sweep()
	}
	st.resolve()
	st.tx.LookUpKeys(b.keys()...)
	for _, r := range b.requests {
		if r.err = r.ctx.Err(); r.err == nil {
			r.err = r.apply(st)
			st.resolve()
		}
	}
	st.dispatch()
	st.saveCalls()
	st.saveNode(b.flags)
}

// resolve follows every consequence of what has happened, short of giving jobs
// to workers.
func (st *state) resolve() {
	for st.tx.Err() == nil {
		switch {
		case len(st.worklist) > 0:
			st.propagate()
		case len(st.toRead) > 0:
			st.supervise()
		case len(st.changedSeries) > 0:
			st.releaseHeld()
		case len(st.hungryLanes) > 0:
			st.admit()
		default:
			return
		}
	}
}

// effects is what a transaction does once it has committed, and only then.
type effects struct {
	launches []*execution
	returned []*execution
	ended    []job.Run
	events   []Event
	// calls is everything rarer than the above.
	calls []func()
}

func (st *state) afterCommit(call func()) { st.effects.calls = append(st.effects.calls, call) }

func (st *state) act(b *batch, began time.Time) {
	done := st.effects
	st.effects = effects{}
	for _, call := range done.calls {
		call()
	}
	for _, r := range b.requests {
		if r.err == nil && r.committed != nil {
			r.committed()
		}
	}
	st.observers.tell(done.events, st.tx.Wrote(), time.Since(began))
	st.endings.announce(done.ended)
	for _, r := range b.requests {
		r.answer(r.err)
	}
	for _, run := range done.ended {
		st.forgetIfEnded(run.ID)
	}
	st.clock.wakeAt(st.nextWake())
	st.launch(done.launches, done.returned)
	st.tx = nil
}
