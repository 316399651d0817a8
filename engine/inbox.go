package engine

import (
	"context"
	"sync"
	"time"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// flags are reasons for the commit loop to look at something.
type flags uint8

const (
	woken    flags = 1 << iota // a timer is due, or another node has committed
	ticked                     // the supervisor's tick
	reloaded                   // the registry or the config has changed
	draining                   // Shutdown was called
	leaving                    // Shutdown has nothing left to wait for
)

// batch is the input of one transaction.
type batch struct {
	flags    flags
	outcomes []*outcome
	logs     []*attemptLog
	requests []*request
}

func (b *batch) append(later batch) {
	b.flags |= later.flags
	b.outcomes = append(b.outcomes, later.outcomes...)
	b.logs = append(b.logs, later.logs...)
	b.requests = append(b.requests, later.requests...)
}

func (b *batch) empty() bool {
	return b.flags == 0 && len(b.outcomes) == 0 && len(b.logs) == 0 && len(b.requests) == 0
}

func (b *batch) keys() (keys []store.Key) {
	for _, r := range b.requests {
		if r.key.Key != "" {
			keys = append(keys, r.key)
		}
	}
	return keys
}

// request is a caller's change. Its apply may run again after a failed commit,
// and changes nothing if it returns an error.
type request struct {
	ctx   context.Context
	apply func(*state) error
	since time.Time
	// key is that of a start, if it has one, so that a batch's keys are looked up together.
	key store.Key
	// committed, if set, runs on the loop once an apply that succeeded is durable.
	committed func()
	err       error
	done      chan struct{}
}

func (r *request) answer(err error) {
	r.err = err
	close(r.done)
}

// inbox gathers the next batch while the commit loop is busy with the last.
type inbox struct {
	mu        sync.Mutex
	next      batch
	accepting bool
	wake      chan struct{}
}

func (in *inbox) put(add func(*batch)) {
	in.mu.Lock()
	add(&in.next)
	in.mu.Unlock()
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

func (in *inbox) raise(f flags) { in.put(func(b *batch) { b.flags |= f }) }

func (in *inbox) take() batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := in.next
	in.next = batch{}
	return b
}

func (in *inbox) open() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.accepting = true
}

func (in *inbox) isOpen() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.accepting
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.next.requests {
		r.answer(errNotRunning)
	}
	in.accepting, in.next = false, batch{}
}

// submit hands a request to the commit loop, and waits for its commit.
func (s *Scheduler) submit(ctx context.Context, r *request) error {
	r.ctx, r.since, r.done = ctx, time.Now(), make(chan struct{})
	s.inbox.put(func(b *batch) {
		if s.inbox.accepting {
			b.requests = append(b.requests, r)
		} else {
			r.answer(errNotRunning)
		}
	})
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Scheduler) do(ctx context.Context, apply func(*state) error) error {
	return s.submit(ctx, &request{apply: apply})
}

// checkOwn keeps a solo scheduler from steering a run that it does not work on.
func (st *state) checkOwn(row *store.Run) error {
	if st.options.Solo && row.OwnerID != st.self.ID {
		return refusal.Errorf(ErrConflict, "this process works only on its own run, and run %d is not that", row.ID)
	}
	return nil
}

// steer applies a change to a run, and returns the run as it was committed.
func (s *Scheduler) steer(ctx context.Context, id int64, change func(*state, *store.Run) error) (job.Run, error) {
	var row *store.Run
	var run job.Run
	var st *state
	err := s.submit(ctx, &request{
		apply: func(current *state) error {
			if st, row = current, current.row(id); row == nil {
				return noSuchRun(id)
			}
			return change(st, row)
		},
		committed: func() { run = st.latest(row).Public() },
	})
	if err != nil {
		return job.Run{}, err
	}
	return run, nil
}
