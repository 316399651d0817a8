package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/internal/process/isolate"
	"github.com/workflowd/workflowd/internal/process/kube"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// stopGrace is how long a Go job has to return once its context has ended.
const stopGrace = 2 * time.Second

// Execution is one call of a job's body, on a worker.
type Execution struct {
	work.Assignment
	// Body is nil in a visit, which only asks this node's listeners.
	Body job.Func
	// Holds is what it counts against until it returns.
	Holds dispatch.Needs
	// Guest is true if it was taken from another node's offer.
	Guest bool
	// Ahead is true if it was claimed before a worker was free.
	Ahead bool
	// Gates names those that its pod holds, if it runs one.
	Gates []string

	host *Host
	// seated is true once it counts against the node's workers. It is the relay's.
	seated   bool
	log      attemptLog
	upstream upstream
	privacy  privacy
	folders  folders
	// pod is nil unless the body runs one.
	pod *kube.Call
	// root is the folder of its revision, if it has one.
	root    string
	timeout time.Duration
	ctx     context.Context
	cancel  context.CancelCauseFunc
	// calledAt is when the body was called.
	calledAt          atomic.Int64
	stopped, returned atomic.Bool
	// isolated is true if the body runs in a process of its own.
	isolated atomic.Bool
	// shortage is what kept the last call from starting its process, if the daemon lacked something.
	shortage atomic.Pointer[error]
	// stale is true once its log is no longer wanted, and reported once it has had an outcome.
	stale, reported atomic.Bool
}

// Report is how an execution ended. One that is Abandoned is followed by another if the body returns.
type Report struct {
	work.Outcome
	Execution *Execution
	// Late is true if the execution has had an outcome already.
	Late bool
}

// givenUp reports whether nothing waits for the execution's end.
func (ex *Execution) givenUp() bool {
	return ex.stale.Load() || ex.reported.Load() && !ex.returned.Load()
}

// Returned reports whether the body has.
func (ex *Execution) Returned() bool { return ex.returned.Load() }

// CalledAt is when the body was called, or zero.
func (ex *Execution) CalledAt() store.Time { return store.Time(ex.calledAt.Load()) }

func (ex *Execution) work() {
	r := &Report{}
	var began time.Time
	var stop error
	err := work.ErrGoexit
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v\n\n%s", panicked, debug.Stack())
		}
		ex.returned.Store(true)
		r.Stop, _ = errors.AsType[work.Stop](cmp.Or(stop, context.Cause(ex.ctx)))
		ex.cancel(nil)
		if r.FinishedAt = ex.host.Now(); r.StartedAt != 0 {
			r.FinishedAt = r.StartedAt.Add(time.Since(began))
		}
		if err != nil {
			r.Ending, r.Failure = ex.endingOf(err)
		}
		ex.flushLog()
		ex.report(r)
		ex.removeFolders()
	}()

	if ex.Detached && ex.pod != nil {
		r.StartedAt, began = ex.host.Now(), time.Now()
		err = ex.resumePod(r)
		return
	}
	release, refusal := ex.openRevision()
	if refusal != nil {
		r.StartedAt, began, err = ex.host.Now(), time.Now(), refusal
		return
	}
	defer release()
	cached := ex.lookUp()
	if cached.defers(r) {
		err = nil
		return
	}
	if refusal := ex.host.Ask(ex.ctx, &ex.Assignment, (*attempt)(ex).Info, ex.Body == nil); refusal != nil || ex.Body == nil {
		r.Ending, r.Cleared, err = work.Visited, ex.Cleared, refusal
		return
	}
	if spared, refusal := cached.spares(r); spared {
		r.StartedAt, began, err = ex.host.Now(), time.Now(), refusal
		return
	}
	if cached != nil {
		defer func() { cached.vouch(r, err) }()
	}
	if ex.pod != nil {
		r.StartedAt, began = ex.host.Now(), time.Now()
		err = ex.callPod(r)
		return
	}
	if refusal := ex.readSecrets(); refusal != nil {
		r.StartedAt, began, err = ex.host.Now(), time.Now(), refusal
		return
	}
	for waits := 0; ; waits++ {
		r.StartedAt, began = ex.host.Now(), time.Now()
		ex.calledAt.Store(int64(r.StartedAt))
		if r.Output, err = ex.callInTime(&stop); err == nil && !errors.Is(stop, work.TimedOut) {
			r.Artifacts, err = ex.saveArtifacts()
			return
		} else if err == nil || stop != nil || !ex.outwaitShortage(waits) {
			return
		}
		err = work.ErrGoexit
	}
}

// callInTime is call within the job's timeout. However it ends, it sets stop to why
// the job's context had ended.
func (ex *Execution) callInTime(stop *error) (store.JSON, error) {
	ctx := ex.ctx
	if ex.timeout > 0 {
		timed, cancel := ex.withTimeout(ctx)
		unwatch := context.AfterFunc(timed, func() { ex.stop(work.TimedOut) })
		defer func() {
			unwatch()
			*stop = context.Cause(timed)
			cancel()
		}()
		ctx = timed
	}
	return ex.call(ctx)
}

// call runs the body, and checks its output.
func (ex *Execution) call(ctx context.Context) (store.JSON, error) {
	// A pod that is running has yet to be stopped.
	if ctx.Err() != nil && !ex.Detached {
		return nil, context.Cause(ctx)
	}
	output, err := ex.run(ctx)
	if err != nil {
		return nil, ex.digest(err)
	}
	if err = work.CheckOutput(output); err == nil {
		err = ex.host.Secrets.CheckOutput(ex.privacy.grant, output)
	}
	if err != nil {
		return nil, job.Permanent(err)
	}
	return slices.Clone(store.JSON(output)), nil
}

// digested is a job's error with none of the job's code left in it.
type digested struct {
	ending work.Ending
	work.Failure
}

func (d digested) Error() string { return d.Cause }

// digest reads an error while a panic in its methods still counts as the job's.
func (ex *Execution) digest(err error) error {
	ending, failure := ex.endingOf(err)
	return digested{ending, failure}
}

// endingOf masks a text before it is cut, which could leave part of a secret.
func (ex *Execution) endingOf(err error) (work.Ending, work.Failure) {
	if d, is := errors.AsType[digested](err); is {
		return d.ending, d.Failure
	}
	if ending, failure, is := ex.podEnding(err); is {
		return ending, failure
	}
	if skip, is := errors.AsType[*job.SkipError](err); is {
		return work.Skipped, work.Failure{Cause: string(turn.Text(ex.masked(skip.Reason)))}
	}
	if snooze, is := errors.AsType[*job.SnoozeError](err); is {
		return work.Snoozed, work.Failure{Delay: snooze.For}
	}
	failure := work.Failure{Cause: string(turn.Text(ex.masked(err.Error())))}
	if advice, is := errors.AsType[*job.RetryError](err); is {
		failure.Final, failure.Advised, failure.Delay = advice.Never, true, advice.After
	}
	_, failure.Crashed = errors.AsType[*isolate.CrashError](err)
	return work.Failed, failure
}

func (ex *Execution) report(r *Report) {
	r.Call, r.Execution, r.LogSize, r.Late = ex.Call, ex, ex.log.close(), ex.reported.Swap(true)
	var unwanted []*Execution
	if !r.Late {
		unwanted = ex.host.relay.vacate(ex, r.Ending)
	}
	ex.host.Report(r)
	for _, other := range unwanted {
		other.giveBack()
	}
}

// stop ends the job's context. Go cannot stop a function that ignores that, so
// after a grace the attempt is ended without it. A process is always killed, and
// is waited for so that nothing of it meets the next attempt.
func (ex *Execution) stop(why work.Stop) {
	if why == work.Stale {
		ex.stale.Store(true)
	}
	if ex.returned.Load() || ex.stopped.Swap(true) {
		return
	}
	ex.cancel(why)
	grace := stopGrace
	if ex.Spec.Kind() == job.KindCommand || ex.isolated.Load() {
		grace = time.Minute
	}
	time.AfterFunc(grace, func() {
		if ex.returned.Load() {
			return
		}
		ex.host.Log.Warn("a job ignores its context, and is abandoned: it runs on until it returns", "run", ex.RunID, "job", ex.Job, "cause", why)
		ex.report(&Report{Outcome: work.Outcome{
			Ending: work.Failed, Stop: why, Abandoned: true, StartedAt: ex.CalledAt(), FinishedAt: ex.host.Now(),
		}})
	})
}
