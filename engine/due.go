package engine

import (
	"fmt"

	"github.com/workflowd/workflowd/internal/pqueue"
	"github.com/workflowd/workflowd/store"
)

// timer is a time at which the commit loop has something to look at. The time is
// a copy of one in the database, so a timer that is lost is set again.
type timer struct {
	pqueue.Place
	at   store.Time
	ring func()
}

// Before orders timers for their queue.
func (t *timer) Before(other *timer) bool { return t.at < other.at }

func (st *state) setTimer(t *timer, at store.Time) {
	if t.at = at; at == 0 {
		st.timers.Remove(t)
	} else {
		st.timers.Put(t)
	}
}

// nextWake returns when the commit loop next has work for the time alone, or zero.
func (st *state) nextWake() store.Time {
	at := st.nextDue
	if opensAt := store.TimeOf(st.ready.OpensAt()); opensAt > st.now {
		at = earliest(at, opensAt)
	}
	if st.timers.Len() > 0 {
		at = earliest(at, st.timers.First().at)
	}
	return at
}

// handleDue acts on all that is due. Every transaction does so, and goes by the
// stored times, so an alarm that is early, late or lost does no harm.
func (st *state) handleDue() {
	for st.timers.Len() > 0 && st.timers.First().at <= st.now && st.tx.Err() == nil {
		t := st.timers.First()
		st.timers.Remove(t)
		t.ring()
	}
	if st.nextDue == 0 || st.nextDue > st.now {
		return
	}
	const rowsAtOnce = 1000
	due, next := st.tx.DueRuns, st.tx.NextDue
	if st.options.Solo {
		due, next = st.ownDueRuns, st.ownNextDue
	}
	for _, row := range due(st.now, rowsAtOnce) {
		st.runIsDue(st.latest(row))
	}
	st.nextDue = next()
}

func (st *state) ownDueRuns(now store.Time, _ int) (due []*store.Run) {
	for _, row := range st.tx.OwnedRuns(st.self.ID) {
		if row.DueAt != 0 && row.DueAt <= now {
			due = append(due, row)
		}
	}
	return due
}

func (st *state) ownNextDue() (next store.Time) {
	for _, row := range st.tx.OwnedRuns(st.self.ID) {
		next = earliest(next, row.DueAt)
	}
	return next
}

// dueAt returns when a run next needs attention: for its delayed start, its
// timeout or its deadline. A run that is only on disk is found by this.
func dueAt(row *store.Run) (at store.Time) {
	if row.Status.Ended() {
		return 0
	}
	if row.Held && row.Series == "" {
		at = row.ScheduledAt
	}
	if row.Halt == "" {
		at = earliest(at, row.TimeoutAt)
	}
	if row.DeadlineState != store.DeadlineMissed {
		at = earliest(at, row.DeadlineAt)
	}
	return at
}

func (st *state) runIsDue(row *store.Run) {
	st.checkDeadline(row)
	if row.Held && row.Series == "" && row.ScheduledAt <= st.now {
		st.release(row)
	}
	if r := st.runs[row.ID]; r != nil && row.Halt == "" && row.TimeoutAt != 0 && row.TimeoutAt <= st.now {
		row.Error = store.Text(fmt.Sprintf("the run timed out after %v", r.graph.Timeout))
		st.halt(r, store.HaltTimeout)
	}
	st.save(row)
}
