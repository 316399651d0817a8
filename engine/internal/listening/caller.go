package listening

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// Caller makes the calls of this node's listeners, off the commit loop.
type Caller struct {
	Own     Registered
	Timeout time.Duration
	Log     *slog.Logger
	Reader  interface {
		AttemptOutput(ctx context.Context, runID int64, name string, attempt int) (store.JSON, error)
		Run(ctx context.Context, id int64) (*store.Run, error)
	}
	// Update commits a write.
	Update func(context.Context, func(*store.Tx, store.Time) error) error
}

// guard makes one call of a user's listener, and turns a panic or a hang into an
// error. A call that hangs is left behind.
func (c *Caller) guard(ctx context.Context, name string, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, errListenerHung)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		err := work.ErrGoexit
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
func (c *Caller) tell(ctx context.Context, name string, call func(context.Context)) {
	if err := c.guard(ctx, name, func(ctx context.Context) error { call(ctx); return nil }); err != nil && ctx.Err() == nil {
		c.Log.Error("a listener failed, and was passed over", "error", err)
	}
}

// deliver makes one of a row's calls, and reports whether it was the last. It
// fails only if ctx has ended, and the call is then still owed.
func (c *Caller) deliver(ctx context.Context, row *owedCalls, index int) (last bool, err error) {
	if row.calls == nil {
		if err := json.Unmarshal(row.Calls, &row.calls); err != nil {
			c.Log.Error("a listener's stored calls cannot be read", "listener", row.Listener, "run", row.RunID, "error", err)
		}
	}
	if index >= len(row.calls) {
		return true, nil
	}
	call := row.calls[index]
	for err := c.complete(ctx, &call); err != nil; err = c.complete(ctx, &call) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		c.Log.Warn("a listener's call waits for the database", "listener", row.Listener, "run", row.RunID, "error", err)
	}
	id := strconv.FormatInt(row.RunID, 10) + "-" + strconv.FormatInt(row.Seq, 36) + "-" + strconv.Itoa(index)
	if ctx.Err() == nil {
		c.tell(listener.WithCallID(ctx, id), row.Listener, func(ctx context.Context) { invoke(ctx, row.entry.Listener, row.Workflow, call) })
	}
	return index == len(row.calls)-1, ctx.Err()
}

// recordMade commits that so many of a row's calls have been made, or all of them.
func (c *Caller) recordMade(ctx context.Context, row *owedCalls, made int, all bool) {
	_ = c.Update(ctx, func(tx *store.Tx, _ store.Time) error { // If that fails, they are only made once more.
		if all {
			tx.DeleteCalls(&row.CallRow)
		} else {
			tx.CountCalls(&row.CallRow, made, 0)
		}
		return nil
	})
}

// complete reads back the output or params that were too large to store with a call.
func (c *Caller) complete(ctx context.Context, call *store.Call) (err error) {
	switch {
	case call.Result != nil && !call.Result.Whole():
		result := *call.Result
		result.Output, err = store.Patiently(ctx, func(ctx context.Context) (store.JSON, error) {
			return c.Reader.AttemptOutput(ctx, result.RunID, result.Job, result.Attempts)
		})
		call.Result = &result
	case call.Run != nil && call.Run.Params == nil:
		var stored *store.Run
		if stored, err = store.Patiently(ctx, func(ctx context.Context) (*store.Run, error) { return c.Reader.Run(ctx, call.Run.ID) }); err == nil {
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
