package listener

import (
	"context"
	"time"

	"github.com/workflowd/workflowd/job"
)

// JobListener hears of the attempts at the jobs that it matches. Embed [Base]
// to leave methods out. A listener that also implements [Vetoer], [RunListener]
// or [DeadlineListener] is called for those too.
//
// JobWasExecuted, RunWasExecuted and the deadline calls are made at least once,
// across crashes. [CallID] tells a repeat.
type JobListener interface {
	// JobToBeExecuted is called on the worker, before the job's body.
	JobToBeExecuted(ctx context.Context, info job.Info)
	// JobExecutionVetoed is called, in place of the other two, for a vetoed job.
	JobExecutionVetoed(ctx context.Context, info job.Info, reason string)
	// JobWasExecuted is called once an attempt's end is committed, after a
	// failure too.
	JobWasExecuted(ctx context.Context, execution Execution)
}

// Execution is how an attempt ended.
type Execution struct {
	job.Result
	// WillRetry is true if another attempt follows, and this is not the job's result.
	WillRetry bool
}

// Vetoer can keep a job from running.
type Vetoer interface {
	// VetoJobExecution returns a reason to skip the job, or "" to let it run. If
	// it panics or hangs, the job fails without running.
	VetoJobExecution(ctx context.Context, info job.Info) (reason string)
}

// RunListener hears of the start and end of the runs that it matches.
type RunListener interface {
	// RunToBeExecuted returns before any job of the run starts. An error, a
	// panic or a hang fails the run.
	RunToBeExecuted(ctx context.Context, run job.Run) error
	// RunWasExecuted is called once the run's outcome is committed.
	RunWasExecuted(ctx context.Context, run job.Run)
}

// DeadlineListener hears that a run is predicted to miss its deadline, and that
// it has. Each happens to a run at most once.
type DeadlineListener interface {
	DeadlineAtRisk(ctx context.Context, run job.Run, eta time.Time)
	DeadlineMissed(ctx context.Context, run job.Run)
}

// Base is a [JobListener] that does nothing.
type Base struct{}

// JobToBeExecuted does nothing.
func (Base) JobToBeExecuted(context.Context, job.Info) {}

// JobExecutionVetoed does nothing.
func (Base) JobExecutionVetoed(context.Context, job.Info, string) {}

// JobWasExecuted does nothing.
func (Base) JobWasExecuted(context.Context, Execution) {}
