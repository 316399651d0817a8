package worker

import (
	"slices"
	"sync"
	"time"

	"github.com/workflowd/workflowd/engine/internal/work"
)

// longestStandby is how long a job that was claimed ahead waits for a seat before it is given back.
const longestStandby = 25 * time.Millisecond

// relay starts workers on demand. A worker is a goroutine, which sees to it that
// another is on its way before it takes a job. So no job waits for another, and
// jobs that end at once share a few goroutines.
type relay struct {
	mu sync.Mutex
	// due has the jobs that were claimed for a free seat, and standby those that were claimed ahead.
	due, standby []*Execution
	// seats is how many jobs may run at once, and seated how many do or are due to.
	seats, seated int
	// spare is true while a worker has been started and has not yet run.
	spare bool
	// begun, if set, is closed once no more jobs can start.
	begun chan struct{}
}

// start has each execution run as soon as it has one of that many seats.
func (r *relay) start(launches []*Execution, seats int) {
	var begun chan struct{}
	var lastAhead *Execution
	r.mu.Lock()
	r.seats = seats
	for _, ex := range launches {
		if ex.Ahead {
			r.standby, lastAhead = append(r.standby, ex), ex
		} else {
			r.due = append(r.due, r.seat(ex))
		}
	}
	if r.callWorker() && len(launches) > 1 {
		begun = make(chan struct{})
	}
	r.begun = begun
	r.mu.Unlock()
	if lastAhead != nil {
		time.AfterFunc(longestStandby, func() { r.expire(lastAhead) })
	}
	// Jobs that end at once then share the next commit, where otherwise the first
	// would take one to itself. The limit is for when other jobs hold every CPU.
	if begun != nil {
		select {
		case <-begun:
		case <-time.After(time.Millisecond):
		}
	}
}

func (r *relay) seat(ex *Execution) *Execution {
	if ex.seated = !ex.Holds.Pod; ex.seated {
		r.seated++
	}
	return ex
}

func (r *relay) canStart() bool { return len(r.due) > 0 || len(r.standby) > 0 && r.seated < r.seats }

// callWorker reports whether a job can start, and if so has a worker on its way.
func (r *relay) callWorker() bool {
	needed := r.canStart()
	if needed && !r.spare {
		r.spare = true
		go r.work()
	}
	return needed
}

func (r *relay) work() {
	r.mu.Lock()
	for r.spare = false; r.canStart(); r.mu.Lock() {
		var ex *Execution
		if len(r.due) > 0 {
			ex = shift(&r.due)
		} else {
			ex = r.seat(shift(&r.standby))
		}
		if !r.callWorker() && r.begun != nil {
			close(r.begun)
			r.begun = nil
		}
		if r.mu.Unlock(); ex.Ahead && ex.stopped.Load() {
			ex.giveBack()
		} else {
			ex.work()
		}
	}
	r.mu.Unlock()
}

// shift takes out the first, so that a long job does not keep the rest of its batch in memory.
func shift(line *[]*Execution) (first *Execution) {
	first, (*line)[0], *line = (*line)[0], nil, (*line)[1:]
	return first
}

// vacate frees the seat of a job that has had its outcome. A failure may be about to stop a
// run, so it also takes out the standbys, for the caller to give back.
func (r *relay) vacate(ex *Execution, ending work.Ending) (unwanted []*Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ex.seated {
		r.seated--
	}
	if ending == work.Failed {
		unwanted, r.standby = r.standby, nil
	}
	return unwanted
}

// expire gives all standbys back if that one is still among them.
func (r *relay) expire(ex *Execution) {
	var unwanted []*Execution
	if r.mu.Lock(); slices.Contains(r.standby, ex) {
		unwanted, r.standby = r.standby, nil
	}
	r.mu.Unlock()
	for _, standby := range unwanted {
		standby.giveBack()
	}
}

// giveBack ends an execution that has not begun, as a visit, which is no attempt.
func (ex *Execution) giveBack() {
	ex.returned.Store(true)
	ex.cancel(nil)
	ex.report(&Report{Outcome: work.Outcome{Ending: work.Visited}})
}
