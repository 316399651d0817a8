package chores

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/workflowd/workflowd/internal/basic/pqueue"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/store"
)

const (
	// predictAtOnce bounds the new runs, and the others, that one tick predicts.
	predictAtOnce = 32
	// relistEvery finds the runs that other nodes have left with no owner.
	relistEvery = time.Minute
	// predictEvery is the longest between predictions of a run that is under way.
	predictEvery = 15 * time.Second

	// Predicting may take one part of the time in so many, and a little more in a burst.
	idleShare, busyShare = 300, 20
	restCredit           = 30 * time.Second
)

// DeadlineWatch knows when to predict each of a node's runs that has a deadline. It
// is a plan of work and no more: the predictions come from the database.
type DeadlineWatch struct {
	Host Host
	// Scope returns the runs that are the node's to watch, and Busy whether it is running jobs.
	Scope func() store.Scope
	Busy  func() bool
	// Flag records that runs are at risk.
	Flag func([]inspect.Prospect) error

	// notices has the runs that have come or gone since the last turn. All else belongs to the chore.
	mu      sync.Mutex
	notices map[int64]bool

	inspector *inspect.Inspector
	relistAt  store.Time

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

// Notice says that a run with a deadline is to be watched, or no longer.
func (w *DeadlineWatch) Notice(id int64, open bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.notices == nil {
		w.notices = map[int64]bool{}
	}
	if !open && w.notices[id] {
		delete(w.notices, id)
	} else {
		w.notices[id] = open
	}
}

// Run is the chore. It flags the runs that are predicted to end after their deadlines.
func (w *DeadlineWatch) Run() {
	began := time.Now()
	if began.Before(w.restUntil) {
		return
	}
	late, err := w.predict()
	w.rest(began, w.Busy())
	if err == nil && len(late) > 0 {
		err = w.Flag(late)
	}
	if err != nil {
		// The commit loop reports a database that is down.
		w.Host.Log.Debug("deadlines could not be predicted", "error", err)
		w.relistAt = 0
	}
}

// rest puts off the next turn by as much as keeps predicting within its share.
func (w *DeadlineWatch) rest(began time.Time, busy bool) {
	rest := idleShare * time.Since(began)
	if busy {
		rest = busyShare * time.Since(began)
	}
	owed := max(w.restUntil.Sub(began), -restCredit) + rest
	w.restUntil = began.Add(min(owed, restCredit))
}

// predict predicts the runs whose turn it is, and returns those that are late.
func (w *DeadlineWatch) predict() (late []inspect.Prospect, err error) {
	now := w.Host.Now()
	if err := w.list(now); err != nil {
		return nil, err
	}
	ids := w.takeDue(now)
	if len(ids) == 0 {
		return nil, nil
	}
	if w.inspector == nil {
		w.inspector = inspect.New(w.Host.Reader)
		w.inspector.Now = func() time.Time { return w.Host.Now().Std() }
	}
	prospects, err := w.inspector.Prospects(w.Host.Life, ids)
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

// list learns of new runs, and forgets those that have gone.
func (w *DeadlineWatch) list(now store.Time) error {
	w.mu.Lock()
	notices := w.notices
	w.notices = nil
	w.mu.Unlock()
	if now >= w.relistAt {
		ids, err := w.Host.Reader.OpenDeadlines(w.Host.Life, w.Scope())
		if err != nil {
			return err
		}
		notices, w.relistAt = make(map[int64]bool, len(ids)), now.Add(relistEvery)
		for id := range w.watched {
			notices[id] = false
		}
		for _, id := range ids {
			notices[id] = true
		}
	}
	if w.watched == nil {
		w.watched = map[int64]*watchedRun{}
	}
	for _, id := range slices.Sorted(maps.Keys(notices)) {
		switch run := w.watched[id]; {
		case run == nil && notices[id]:
			run = &watchedRun{id: id}
			w.watched[id], w.fresh = run, append(w.fresh, run)
		case run != nil && !notices[id]:
			w.later.Remove(run)
			delete(w.watched, id)
		}
	}
	if len(notices) > 0 {
		w.fresh = slices.DeleteFunc(w.fresh, func(run *watchedRun) bool { return w.watched[run.id] != run })
	}
	return nil
}

// takeDue stops watching, and returns, the newest fresh runs and the most overdue
// others. A backlog of either therefore delays neither a new run nor the other.
func (w *DeadlineWatch) takeDue(now store.Time) (ids []int64) {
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
