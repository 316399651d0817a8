package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/workflowd/workflowd/internal/dispatch"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Why a job's context ends.
var (
	errHalted    = errors.New("the run is being stopped")
	errTimedOut  = errors.New("the job timed out")
	errStale     = errors.New("the attempt was given up")
	errShutdown  = errors.New("the scheduler shut down")
	errLeaseLost = errors.New("the node lost the database")
)

var errGoexit = errors.New("it ended its goroutine with runtime.Goexit")

// stopGrace is how long a Go job has to return once its context has ended.
const stopGrace = 2 * time.Second

// execution is one call of a job's body, on a worker.
type execution struct {
	attempt
	// vertex belongs to the commit loop. It is nil once the attempt is stale.
	vertex *vertex

	needs   dispatch.Needs
	body    job.Func
	timeout time.Duration
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// opening is the run, if this is the call of its run listeners.
	opening *job.Run
	// visit is true if it only asks this node's gates. Cleared has those that have let it go.
	visit   bool
	cleared []string
	// startedAt is when the body was called.
	startedAt atomic.Int64
	stopped   atomic.Bool
	returned  atomic.Bool
}

// outcome is how an execution ended.
type outcome struct {
	execution *execution
	result    store.Result
	err       error
	// stop is why the job's context had ended, if it had.
	stop error
	// abandoned is true if the body has not returned. Another outcome follows if it does.
	abandoned bool
}

func (st *state) newExecution(v *vertex, body job.Func, needs dispatch.Needs) *execution {
	ex := &execution{vertex: v, needs: needs, body: body}
	ex.init(st.Scheduler, v)
	ex.log.execution, ex.cleared = ex, clearedBy(v.task)
	if v == v.run.opening {
		ex.opening = new(v.run.Public())
	}
	if at := timeoutAt(v); at != 0 {
		ex.timeout = max(at.Sub(st.now), 1)
	}
	ex.ctx, ex.cancel = context.WithCancelCause(job.NewContext(context.Background(), &ex.attempt))
	return ex
}

// isCurrent reports whether t is the claim that ex was launched on.
func (ex *execution) isCurrent(t *store.Task, node store.Ref) bool {
	return t != nil && t.State == store.TaskRunning && t.NodeID == node && t.Attempt == ex.info.Attempt && t.Snoozes == ex.info.Snoozes
}

func (ex *execution) work() {
	o := &outcome{execution: ex, err: errGoexit}
	var began time.Time
	defer func() {
		if panicked := recover(); panicked != nil {
			o.err = fmt.Errorf("panic: %v\n\n%s", panicked, debug.Stack())
		}
		ex.returned.Store(true)
		if o.stop == nil {
			o.stop = context.Cause(ex.ctx)
		}
		ex.cancel(nil)
		if o.result.FinishedAt = ex.scheduler.clock.now(); o.result.StartedAt != 0 {
			o.result.FinishedAt = o.result.StartedAt.Add(time.Since(began))
		}
		ex.report(o)
	}()

	if err := ex.askListeners(); err != nil || ex.visit {
		o.err = err
		return
	}
	began, o.result.StartedAt = time.Now(), ex.scheduler.clock.now()
	ex.startedAt.Store(int64(o.result.StartedAt))
	ctx := ex.ctx
	if ex.timeout > 0 {
		timed, cancel := context.WithTimeoutCause(ctx, ex.timeout, errTimedOut)
		unwatch := context.AfterFunc(timed, func() { ex.stop(context.Cause(timed)) })
		defer func() {
			unwatch()
			o.stop = context.Cause(timed)
			cancel()
		}()
		ctx = timed
	}
	o.result.Output, o.err = ex.call(ctx)
}

// call runs the body within the middleware, and checks its output.
func (ex *execution) call(ctx context.Context) (store.JSON, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	body := ex.body
	if ex.opening == nil && ex.job.NeedsWorker() {
		body = ex.scheduler.Wrap(body)
	}
	output, err := body(ctx)
	if err != nil {
		return nil, digest(err)
	}
	if err := checkOutput(output); err != nil {
		return nil, err
	}
	return slices.Clone(store.JSON(output)), nil
}

// digest copies what the commit loop reads of a job's error. The error's methods
// are the job's code too, and must not run, or panic, on the loop.
func digest(err error) error {
	if skip, is := errors.AsType[*job.SkipError](err); is {
		return job.Skip(skip.Reason)
	}
	if snooze, is := errors.AsType[*job.SnoozeError](err); is {
		return job.Snooze(snooze.For)
	}
	plain := errors.New(err.Error())
	if advice, is := errors.AsType[*job.RetryError](err); is {
		return &job.RetryError{Err: plain, Never: advice.Never, After: advice.After}
	}
	return plain
}

func checkOutput(output []byte) error {
	switch {
	case len(output) > job.MaxOutputSize:
		return job.Permanent(fmt.Errorf("the output is %d bytes, over the limit of 1 MiB; store it elsewhere and return where", len(output)))
	case len(output) > 0 && !json.Valid(output):
		return job.Permanent(fmt.Errorf("the output is not JSON: %w", json.Unmarshal(output, new(json.RawMessage))))
	case !utf8.Valid(output):
		return job.Permanent(errors.New("the output is not JSON: it is not UTF-8"))
	}
	return nil
}

func (ex *execution) report(o *outcome) {
	ex.log.close()
	ex.scheduler.inbox.put(func(b *batch) { b.outcomes = append(b.outcomes, o) })
}

// stop ends the job's context. Go cannot stop a function that ignores that, so
// after a grace the attempt is ended without it. A command is always killed, and
// is waited for so that none of its processes meets the next attempt.
func (ex *execution) stop(cause error) {
	if ex.returned.Load() || ex.stopped.Swap(true) {
		return
	}
	ex.cancel(cause)
	grace := stopGrace
	if ex.job.Run != nil {
		grace = time.Minute
	}
	time.AfterFunc(grace, func() {
		if ex.returned.Load() {
			return
		}
		ex.scheduler.log.Warn("a job ignores its context, and keeps its worker until it returns",
			"run", ex.info.RunID, "job", ex.info.Job, "cause", cause)
		result := store.Result{StartedAt: store.Time(ex.startedAt.Load()), FinishedAt: ex.scheduler.clock.now()}
		ex.report(&outcome{execution: ex, result: result, err: cause, stop: cause, abandoned: true})
	})
}

func (st *state) stopAfterCommit(ex *execution, cause error) {
	st.afterCommit(func() { ex.stop(cause) })
}
