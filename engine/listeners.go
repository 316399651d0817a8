package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// guard makes one call of a user's listener, and turns a panic or a hang into an
// error. A call that hangs is left behind.
func (s *Scheduler) guard(ctx context.Context, name string, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.options.ListenerTimeout, errListenerHung)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		err := errGoexit
		defer func() {
			if panicked := recover(); panicked != nil {
				err = fmt.Errorf("panic: %v\n\n%s", panicked, debug.Stack())
			}
			done <- err
		}()
		err = call(ctx)
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	// An answer that was forced by the end of its context is no answer.
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		// Its errors are only text here, so that none passes for a skip or a snooze.
		return fmt.Errorf("listener %q: %v", name, err) //nolint:errorlint // See above.
	}
	return nil
}

var errListenerHung = errors.New("it did not return in time")

// callEach calls those of the listeners that are an L, in order, and logs their faults.
func callEach[L any](ctx context.Context, s *Scheduler, entries []listener.Entry, call func(context.Context, L)) {
	for _, e := range entries {
		if l, is := e.Listener.(L); is {
			if err := s.guard(ctx, e.Name, func(ctx context.Context) error { call(ctx, l); return nil }); err != nil && ctx.Err() == nil {
				s.log.Error("a listener failed, and was passed over", "error", err)
			}
		}
	}
}

// askListeners runs on the worker before the body. An error keeps the body from running.
func (ex *execution) askListeners() error {
	s := ex.scheduler
	entries := s.Matching(ex.info.Workflow, ex.info.Job)
	if len(entries) == 0 || ex.job == &openingJob || ex.info.Snoozes > 0 {
		return nil
	}
	info := ex.Info()
	for _, e := range entries {
		vetoer, is := e.Listener.(listener.Vetoer)
		if !is {
			continue
		}
		var reason string
		if err := s.guard(ex.ctx, e.Name, func(ctx context.Context) error { reason = vetoer.VetoJobExecution(ctx, info); return nil }); err != nil {
			return job.Permanent(fmt.Errorf("not run, because a veto hook failed: %w", err))
		}
		if reason != "" {
			callEach(ex.ctx, s, entries, func(ctx context.Context, l listener.JobListener) { l.JobExecutionVetoed(ctx, info, reason) })
			return job.Skip(fmt.Sprintf("vetoed by %s: %s", e.Name, reason))
		}
	}
	callEach(ex.ctx, s, entries, func(ctx context.Context, l listener.JobListener) { l.JobToBeExecuted(ctx, info) })
	return nil
}

// tell calls the matching listeners after the commit, off the commit loop.
func tell[L any](st *state, runID int64, workflow, name string, call func(context.Context, L)) {
	if entries, s := st.Matching(workflow, name), st.Scheduler; len(entries) > 0 {
		st.afterCommit(func() { s.notifier.add(runID, func() { callEach(context.Background(), s, entries, call) }) })
	}
}

// tellListeners reports the end of an attempt that began.
func (st *state) tellListeners(v *vertex, result *store.Result, willRetry bool) {
	if result.StartedAt == 0 || v == v.run.opening || !st.HasJobListeners() {
		return
	}
	s, execution := st.Scheduler, listener.Execution{Result: result.Public(v.run.Workflow), WillRetry: willRetry}
	// A large output is read back when the call is made, so that a slow listener's backlog stays small.
	large := len(execution.Output) > store.SmallOutput
	if execution.Output = nil; !large {
		execution.Output = slices.Clone([]byte(result.Output))
	}
	tell(st, v.run.ID, v.run.Workflow, result.Job, func(ctx context.Context, l listener.JobListener) {
		whole := execution
		if large {
			stored, err := readPatiently(ctx, func() (*store.Result, error) { return s.store.Result(ctx, whole.RunID, whole.Job) })
			if err != nil {
				s.log.Error("a listener was not called, because the job's output could not be read", "run", whole.RunID, "job", whole.Job, "error", err)
				return
			}
			whole.Output = []byte(stored.Output)
		}
		l.JobWasExecuted(ctx, whole)
	})
}

func (st *state) tellRunListeners(run job.Run) {
	tell(st, run.ID, run.Workflow, "", func(ctx context.Context, l listener.RunListener) { l.RunWasExecuted(ctx, run) })
}

// notifier makes each run's listener calls in order, and lets no run's wait for another's.
type notifier struct {
	mu      sync.Mutex
	pending map[int64][]func()
	active  sync.WaitGroup
}

func (n *notifier) add(runID int64, call func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pending == nil {
		n.pending = map[int64][]func(){}
	}
	calls, started := n.pending[runID]
	if n.pending[runID] = append(calls, call); !started {
		n.active.Go(func() {
			for call := n.next(runID); call != nil; call = n.next(runID) {
				call()
			}
		})
	}
}

func (n *notifier) next(runID int64) func() {
	n.mu.Lock()
	defer n.mu.Unlock()
	calls := n.pending[runID]
	if len(calls) == 0 {
		delete(n.pending, runID)
		return nil
	}
	call := calls[0]
	calls[0], n.pending[runID] = nil, calls[1:]
	return call
}

// wait waits for the calls that are pending, and drops those that a limit leaves no time for.
func (n *notifier) wait(limit time.Duration) {
	giveUp := time.AfterFunc(limit, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		clear(n.pending)
	})
	defer giveUp.Stop()
	n.active.Wait()
}
