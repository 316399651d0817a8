package worker

import (
	"sync/atomic"
	"time"
)

// start gives each execution a worker.
func start(launches []*Execution) {
	if len(launches) == 1 {
		go launches[0].work()
		return
	}
	r := &relay{launches: launches, begun: make(chan struct{})}
	go r.work()
	// Jobs that end at once then share the next commit, where otherwise the first
	// would take one to itself. The limit is for when other jobs hold every CPU.
	select {
	case <-r.begun:
	case <-time.After(time.Millisecond):
	}
}

// relay starts workers on demand. A worker is a goroutine, which sees to it that
// another is on its way before it takes a job. So no job waits for another, and
// jobs that end at once share a few goroutines.
type relay struct {
	launches []*Execution
	taken    atomic.Int64
	// spare is true while a worker has been started and has not yet run.
	spare atomic.Bool
	// begun is closed when the last job is taken.
	begun chan struct{}
}

func (r *relay) work() {
	r.spare.Store(false)
	for last := len(r.launches) - 1; ; {
		i := int(r.taken.Add(1)) - 1
		switch {
		case i > last:
			return
		case i == last:
			close(r.begun)
		case !r.spare.Swap(true):
			go r.work()
		}
		ex := r.launches[i]
		// A long job must not keep the rest of its batch in memory.
		r.launches[i] = nil
		ex.work()
	}
}
