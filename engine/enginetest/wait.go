package enginetest

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing/synctest"

	"github.com/workflowd/workflowd/internal/basic/text"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/job"
)

// maxPolls bounds the snoozes of a job with no timeout during one wait. Each is
// a real commit, so sitting out the patience would take minutes.
const maxPolls = 500

// Wait lets fake time pass until the run has ended and its listeners have had
// their turn. It ends the test, saying what the run waits for, after
// [Setup.Patience], or once a job with no timeout has snoozed 500 times.
func (r *Run) Wait() *Run {
	r.e.t.Helper()
	ctx, cancel := context.WithTimeout(r.e.t.Context(), r.e.patience)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := r.e.Scheduler.Wait(ctx, r.ID)
		ended <- err
	}()
	for polls := map[string]int{}; ; {
		select {
		case err := <-ended:
			synctest.Wait()
			if ctx.Err() != nil && err != nil {
				r.e.t.Fatalf("the run has not ended after %v of fake time\n%s", r.e.patience, r.describe())
			}
			r.e.must(err)
			return r
		case info := <-r.e.polls:
			if polls[info.IdempotencyKey]++; polls[info.IdempotencyKey] == maxPolls && r.includes(info.RunID) {
				synctest.Wait()
				r.e.t.Fatalf("job %q has snoozed %d times and has no timeout; give it one, or pass the time with Sleep\n%s", info.Job, maxPolls, r.describe())
			}
		}
	}
}

// includes reports whether a run is r or one below it.
func (r *Run) includes(id int64) bool {
	for id != 0 && id != r.ID {
		id = (&Run{ID: id, e: r.e}).Record().ParentID
	}
	return id == r.ID
}

// watch is the outermost middleware.
func (e *Engine) watch(next job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		e.busy.Add(1)
		defer e.busy.Add(-1)
		info := job.InfoFrom(ctx)
		if w, j := e.definition(info); info.Snoozes > 0 && j.Timeout == 0 && w.Timeout == 0 {
			select {
			case e.polls <- info:
			default:
			}
		}
		return next(ctx)
	}
}

// describe lists the state of the run's jobs, and of the children that they wait for.
func (r *Run) describe() string {
	r.e.t.Helper()
	const shown = 30
	report, err := r.e.reports.Report(r.e.t.Context(), r.ID, inspect.ReportOptions{WithItems: true, Limit: shown})
	r.e.must(err)
	lines := []string{strings.TrimSuffix(fmt.Sprintf("run %d of %s is %s: %s", r.ID, report.Workflow, report.Status, text.Line(report.Error)), ": ")}
	for _, j := range report.Jobs {
		state := strings.TrimSuffix(fmt.Sprintf("%s: %s", j.Status, j.Error), ": ")
		if j.Reason != nil {
			state = j.Reason.Text
		}
		lines = append(lines, j.Name+": "+text.Line(state))
		if j.ChildID != 0 && j.Status == inspect.Waiting {
			for line := range strings.SplitSeq((&Run{ID: j.ChildID, e: r.e}).describe(), "\n") {
				lines = append(lines, "  "+line)
			}
		}
	}
	if more := report.Matched - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}
