package engine

import (
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/pqueue"
	"github.com/workflowd/workflowd/store"
)

const (
	// predictAtOnce bounds the new runs, and the others, that one tick predicts.
	predictAtOnce = 32
	// relistEvery finds the runs that were retried, and forgets those that have ended.
	relistEvery = time.Minute
	// predictEvery is the longest between predictions of a run that is under way.
	predictEvery = 15 * time.Second

	// Predicting may take one part of the time in so many, and a little more in a burst.
	idleShare, busyShare = 300, 20
	restCredit           = 30 * time.Second
)

// deadlineWatch knows when to predict each run that has a deadline. It is a plan
// of work and no more: the predictions come from the database. Only its chore touches it.
type deadlineWatch struct {
	inspector *inspect.Inspector
	// owner is this node if it works only on its own runs.
	owner store.Ref
	// listedTo is the last run that has been looked for, and relistAt when to start again.
	listedTo int64
	relistAt store.Time

	// Each watched run is in fresh, oldest first, until its first prediction, and then in later.
	watched map[int64]*watchedRun
	fresh   []*watchedRun
	later   pqueue.Queue[*watchedRun]

	restUntil time.Time
}

type watchedRun struct {
	pqueue.Place
	id int64
	at store.Time
}

// Before orders runs by when they are next predicted.
func (w *watchedRun) Before(other *watchedRun) bool { return w.at < other.at }

// watchDeadlines flags the runs that are predicted to end after their deadlines.
// The predicting is done here, off the commit loop.
func (s *Scheduler) watchDeadlines() {
	w, began := &s.deadlines, time.Now()
	if began.Before(w.restUntil) {
		return
	}
	late, err := s.predictDeadlines()
	w.rest(began, len(s.workers.all()) > 0)
	if err == nil && len(late) > 0 {
		err = s.do(s.life, func(st *state) error {
			for _, p := range late {
				if row := st.row(p.RunID); row != nil && row.DeadlineAt > st.now {
					st.flagAtRisk(row, p.End)
				}
			}
			return nil
		})
	}
	if err != nil {
		// The commit loop reports a database that is down.
		s.log.Debug("deadlines could not be predicted", "error", err)
		w.relistAt = 0
	}
}

// rest puts off the next turn by as much as keeps predicting within its share.
func (w *deadlineWatch) rest(began time.Time, busy bool) {
	rest := idleShare * time.Since(began)
	if busy {
		rest = busyShare * time.Since(began)
	}
	owed := max(w.restUntil.Sub(began), -restCredit) + rest
	w.restUntil = began.Add(min(owed, restCredit))
}

// predictDeadlines predicts the runs whose turn it is, and returns those that are late.
func (s *Scheduler) predictDeadlines() (late []inspect.Prospect, err error) {
	w, now := &s.deadlines, s.clock.now()
	if err := s.listDeadlines(now); err != nil {
		return nil, err
	}
	ids := w.takeDue(now)
	if len(ids) == 0 {
		return nil, nil
	}
	if w.inspector == nil {
		w.inspector = inspect.New(s.store.Reader)
		w.inspector.Now = func() time.Time { return s.clock.now().Std() }
	}
	prospects, err := w.inspector.Prospects(s.life, ids)
	for _, p := range prospects {
		if p.End > p.Deadline {
			late = append(late, p)
			continue
		}
		// Waiting uses up the slack no faster than time passes. Work may do so at once.
		wait := p.Deadline.Sub(p.End) / 2
		if !p.Dormant {
			wait = min(wait, predictEvery)
		}
		run := &watchedRun{id: p.RunID, at: now.Add(wait)}
		w.watched[run.id] = run
		w.later.Put(run)
	}
	return late, err
}

// listDeadlines learns of new runs. When there are none it reads one row.
func (s *Scheduler) listDeadlines(now store.Time) error {
	w := &s.deadlines
	if s.options.Solo && w.owner == 0 {
		var self store.Ref
		if err := s.do(s.life, func(st *state) error { self = st.self.ID; return nil }); err != nil {
			return err
		}
		w.owner = self
	}
	// A run that this node adopts may be of any age.
	if now >= w.relistAt || s.options.Solo {
		w.listedTo = 0
	}
	last, err := s.store.LastRunID(s.life)
	if err != nil || last == w.listedTo {
		return err
	}
	ids, err := s.store.OpenDeadlines(s.life, w.listedTo, w.owner)
	if err != nil {
		return err
	}
	slices.Sort(ids)
	if w.listedTo == 0 {
		w.keepOnly(ids)
		w.relistAt = now.Add(relistEvery)
	}
	w.listedTo = last
	for _, id := range ids {
		if w.watched[id] == nil {
			run := &watchedRun{id: id}
			w.watched[id], w.fresh = run, append(w.fresh, run)
		}
	}
	return nil
}

func (w *deadlineWatch) keepOnly(ids []int64) {
	kept := map[int64]*watchedRun{}
	for id, run := range w.watched {
		if _, open := slices.BinarySearch(ids, id); open {
			kept[id] = run
		} else {
			w.later.Remove(run)
		}
	}
	w.watched = kept
	w.fresh = slices.DeleteFunc(w.fresh, func(run *watchedRun) bool { return kept[run.id] == nil })
}

// takeDue stops watching, and returns, the newest fresh runs and the most overdue
// others. A backlog of either therefore delays neither a new run nor the other.
func (w *deadlineWatch) takeDue(now store.Time) (ids []int64) {
	for ; len(ids) < predictAtOnce && w.later.Len() > 0 && w.later.First().at <= now; w.later.Remove(w.later.First()) {
		ids = append(ids, w.later.First().id)
	}
	stay := max(len(w.fresh)-predictAtOnce, 0)
	for _, run := range w.fresh[stay:] {
		ids = append(ids, run.id)
	}
	w.fresh = w.fresh[:stay]
	for _, id := range ids {
		delete(w.watched, id)
	}
	return ids
}
