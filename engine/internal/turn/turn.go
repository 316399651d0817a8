// Package turn is what the parts of the engine share of one transaction: its time,
// the effects that wait for its commit, and the timers that ask for the next.
package turn

import (
	"github.com/workflowd/workflowd/internal/basic/pqueue"
	"github.com/workflowd/workflowd/internal/basic/text"
	"github.com/workflowd/workflowd/store"
)

// Turn is the transaction that the commit loop is deciding. Only the loop touches it.
type Turn struct {
	// Now moves on when the transaction reads what other nodes may have written.
	Now store.Time
	// Serial differs from one transaction to the next.
	Serial int64
	// Again asks for another transaction at once, for work that did not fit in this one.
	Again bool

	effects []func()
	timers  pqueue.Queue[*Timer]
}

// Begin starts a transaction, and drops the effects of one that did not commit.
func (t *Turn) Begin(now store.Time) {
	t.Now, t.Serial, t.Again, t.effects = now, t.Serial+1, false, nil
}

// After has effect called once the transaction has committed, and only then.
func (t *Turn) After(effect func()) { t.effects = append(t.effects, effect) }

// Committed calls the effects, in order.
func (t *Turn) Committed() {
	for _, effect := range t.effects {
		effect()
	}
	t.effects = nil
}

// Timer is a time at which the commit loop has something to look at. The time
// follows from the database, so a timer that is lost is set again.
type Timer struct {
	pqueue.Place
	// Ring is nil if all that is wanted is a transaction.
	Ring func()
	at   store.Time
}

// Before orders timers for their queue.
func (t *Timer) Before(other *Timer) bool { return t.at < other.at }

// Set has a timer ring in the first transaction at or after a time. Zero stops it.
func (t *Turn) Set(timer *Timer, at store.Time) {
	if timer.at = at; at == 0 {
		t.timers.Remove(timer)
	} else {
		t.timers.Put(timer)
	}
}

// SetBy is Set, unless the timer will ring by then anyway.
func (t *Turn) SetBy(timer *Timer, at store.Time) {
	if at != 0 && (!timer.Queued() || at < timer.at) {
		t.Set(timer, at)
	}
}

// RingDue rings the timers whose time has come.
func (t *Turn) RingDue() {
	for now := t.Now; t.timers.Len() > 0 && t.timers.First().at <= now; {
		timer := t.timers.First()
		t.timers.Remove(timer)
		if timer.Ring != nil {
			timer.Ring()
		}
	}
}

// NextRing returns the earliest time that a timer is set for, or zero.
func (t *Turn) NextRing() store.Time {
	if t.timers.Len() == 0 {
		return 0
	}
	return t.timers.First().at
}

// DropTimers forgets all timers, with the state that they belonged to.
func (t *Turn) DropTimers() {
	// A timer whose holder lives on must know that it is no longer set.
	for t.timers.Len() > 0 {
		t.timers.Remove(t.timers.First())
	}
}

// maxTextSize bounds the cause that a row holds.
const maxTextSize = 32 << 10

// Text makes a cause, or anything else from a user or a job, fit to be stored.
func Text(cause string) store.Text {
	if cause == "" {
		return ""
	}
	return store.Text(text.ForStorage(cause, maxTextSize))
}
