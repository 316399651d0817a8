package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// EventKind says what an [Event] is about.
type EventKind string

// The kinds of event.
const (
	RunQueued  EventKind = "run_queued"
	RunStarted EventKind = "run_started"
	RunEnded   EventKind = "run_ended"
	// JobStarted is a job going to a worker.
	JobStarted EventKind = "job_started"
	// JobWaiting is a job beginning to wait for a retry, the end of a snooze, a
	// signal or a child run, or being put back in line.
	JobWaiting     EventKind = "job_waiting"
	JobEnded       EventKind = "job_ended"
	DeadlineAtRisk EventKind = "deadline_at_risk"
	DeadlineMissed EventKind = "deadline_missed"
)

// Event is a change that has been committed.
type Event struct {
	Kind     EventKind `json:"kind"`
	At       time.Time `json:"at"`
	RunID    int64     `json:"run_id"`
	ParentID int64     `json:"parent_id,omitempty"`
	Workflow string    `json:"workflow"`
	Tenant   string    `json:"tenant,omitempty"`
	Job      string    `json:"job,omitempty"`
	// Element is that of an item, as in [job.Result].
	Element string `json:"element,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Status is the run's, or that of a job that has ended.
	Status job.Status `json:"status,omitempty"`
	// State is what a waiting job waits for, as the view unfinished_jobs names it.
	State string `json:"state,omitempty"`
	// Until is when a waiting job goes on or times out.
	Until time.Time `json:"until,omitzero"`
	Error string    `json:"error,omitempty"`
	// Tolerated marks a failure that allow_failure or min_succeeded covers.
	Tolerated bool `json:"tolerated,omitempty"`
	// MarkedBy is who gave a job that has ended its result by hand.
	MarkedBy string `json:"marked_by,omitempty"`
	// CachedFrom is the run whose result a job that has ended reused.
	CachedFrom int64 `json:"cached_from,omitempty"`
	// CacheMiss is why a job that has ended was run although it has a cache.
	CacheMiss string `json:"cache_miss,omitempty"`
	// Saved is how long a reused job or item had taken. It is zero for a job that only sums up others.
	Saved time.Duration `json:"-"`
	// Duration is how long a job or run that has ended took, how long a job that
	// has started waited for its worker, or how late a schedule queued its run.
	Duration time.Duration `json:"-"`
	// Scheduled is true of a run that a schedule started by the clock.
	Scheduled bool `json:"-"`
	// Remote is true if another node made the change.
	Remote bool `json:"-"`
}

// Commit is one pass of the commit loop that wrote something, or some events of other nodes.
type Commit struct {
	Events []Event
	// Took is how long the transaction took, or zero if it wrote nothing.
	Took time.Duration
	// Lagged is true if some of other nodes' events before these were lost.
	Lagged bool

	effort store.Effort
}

// Observe has observe called after each commit, until the function that it
// returns is called. Unlike a listener it runs on the commit loop, so it must
// return at once, and must not call the scheduler or change the events. It hears
// of other nodes only during a [Scheduler.Follow].
func (s *Scheduler) Observe(observe func(Commit)) (stop func()) {
	s.observers.change(func(all []*func(Commit)) []*func(Commit) { return append(all, &observe) })
	return func() {
		s.observers.change(func(all []*func(Commit)) []*func(Commit) {
			return slices.DeleteFunc(all, func(other *func(Commit)) bool { return other == &observe })
		})
	}
}

type observers struct {
	mu      sync.Mutex
	all     []*func(Commit)
	present atomic.Bool
}

func (o *observers) change(edit func([]*func(Commit)) []*func(Commit)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = edit(o.all)
	o.present.Store(len(o.all) > 0)
}

func (o *observers) tell(c Commit, wrote bool, took time.Duration) {
	if wrote {
		c.Took = took
	}
	if !o.present.Load() || !wrote && len(c.Events) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, observe := range o.all {
		(*observe)(c)
	}
}
