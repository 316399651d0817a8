package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"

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

// tell makes a call whose faults are only logged.
func (s *Scheduler) tell(ctx context.Context, name string, call func(context.Context)) {
	if err := s.guard(ctx, name, func(ctx context.Context) error { call(ctx); return nil }); err != nil && ctx.Err() == nil {
		s.log.Error("a listener failed, and was passed over", "error", err)
	}
}

// deliver makes one of a row's calls, and reports whether it was the last. It
// fails only if ctx has ended, and the call is then still owed.
func (s *Scheduler) deliver(ctx context.Context, row *owedCalls, index int) (last bool, err error) {
	if row.calls == nil {
		if err := json.Unmarshal(row.Calls, &row.calls); err != nil {
			s.log.Error("a listener's stored calls cannot be read", "listener", row.Listener, "run", row.RunID, "error", err)
		}
	}
	if index >= len(row.calls) {
		return true, nil
	}
	if row.Loads >= maxInterruptions {
		// One of these calls may well be what ends the process, so each counts as made beforehand.
		_ = s.Update(ctx, func(tx *store.Tx, _ store.Time) error { // If that fails, it is only made once more.
			tx.CountCalls(&row.CallRow, index+1, row.Loads)
			return nil
		})
	}
	call := row.calls[index]
	for err := s.complete(ctx, &call); err != nil; err = s.complete(ctx, &call) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		s.log.Warn("a listener's call waits for the database", "listener", row.Listener, "run", row.RunID, "error", err)
	}
	id := strconv.FormatInt(row.RunID, 10) + "-" + strconv.FormatInt(row.Seq, 36) + "-" + strconv.Itoa(index)
	if ctx.Err() == nil {
		s.tell(listener.WithCallID(ctx, id), row.Listener, func(ctx context.Context) { invoke(ctx, row.entry.Listener, row.Workflow, call) })
	}
	return index == len(row.calls)-1, ctx.Err()
}

// complete reads back the output or params that were too large to store with a call.
func (s *Scheduler) complete(ctx context.Context, call *store.Call) (err error) {
	switch {
	case call.Result != nil && !call.Result.Whole():
		result := *call.Result
		result.Output, err = readPatiently(ctx, func() (store.JSON, error) {
			return s.store.AttemptOutput(ctx, result.RunID, result.Job, result.Attempts)
		})
		call.Result = &result
	case call.Run != nil && call.Run.Params == nil:
		var stored *store.Run
		if stored, err = readPatiently(ctx, func() (*store.Run, error) { return s.store.Run(ctx, call.Run.ID) }); err == nil {
			run := *call.Run
			run.Params, call.Run = stored.Params, &run
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil // Another node has made the call too, and the run has expired since.
	}
	return err
}

// invoke gives the listener copies, since the commit loop may still read the originals.
func invoke(ctx context.Context, l listener.JobListener, workflow string, call store.Call) {
	if call.Kind == store.CallJobWasExecuted {
		e := listener.Execution{Result: call.Result.Public(workflow), WillRetry: call.WillRetry}
		e.Output = slices.Clone(e.Output)
		l.JobWasExecuted(ctx, e)
		return
	}
	run := call.Run.Public()
	run.Params = slices.Clone(run.Params)
	// After a restart, the listener with that name may have other methods.
	runs, hearsRuns := l.(listener.RunListener)
	switch deadlines, hearsDeadlines := l.(listener.DeadlineListener); {
	case call.Kind == store.CallRunWasExecuted && hearsRuns:
		runs.RunWasExecuted(ctx, run)
	case call.Kind == store.CallDeadlineAtRisk && hearsDeadlines:
		deadlines.DeadlineAtRisk(ctx, run, call.ETA.Std())
	case call.Kind == store.CallDeadlineMissed && hearsDeadlines:
		deadlines.DeadlineMissed(ctx, run)
	}
}

// AwaitListeners returns once this scheduler has made all the calls that it owes
// its listeners.
func (s *Scheduler) AwaitListeners(ctx context.Context) error {
	// A listener that has just been added may be owed calls from before.
	if err := s.do(ctx, func(*state) error { return nil }); err != nil {
		return err
	}
	select {
	case <-s.notifier.whenIdle():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return errNotRunning
	}
}
