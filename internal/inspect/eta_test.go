package inspect_test

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

const sec = time.Second

// checkETA compares the ETA that a run has after a while with its real end.
func checkETA(r *rig, id int64, wait time.Duration, confidence inspect.Confidence) inspect.Report {
	r.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	report := r.report(id)
	left := get(r.scheduler.Wait(r.ctx, id)).of(r.t).FinishedAt.Sub(report.AsOf).Seconds()
	if eta := report.ETA; eta.Confidence != confidence || math.Abs(eta.Seconds-left) > 0.1*left {
		r.t.Fatalf("with %v s left the ETA was %+v", left, eta)
	}
	return report
}

func TestETAFollowsHistoryAndLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := flow("w",
			job.Job{Name: "list", Func: emit("[1,2,3,4,5,6]")},
			job.Job{Name: "side", Func: sleep(5 * sec)},
			job.Job{Name: "each", Func: sleep(4 * sec), ForEach: "list", Pool: "source"},
			job.Job{Name: "call", Workflow: "inner", Needs: after("each", "side")},
			job.Job{Name: "undo", Func: sleep(time.Hour), Estimate: time.Hour, Needs: after("call"), When: job.AnyFailed})
		w.Deadline = 10 * sec
		r := newRig(t, testdb.SQLite(t), config.Config{Pools: map[string]config.Pool{"source": {Slots: 2}}},
			w, flow("inner", job.Job{Name: "a", Func: sleep(6 * sec)}))
		id := r.start("w")
		time.Sleep(sec)
		equal(t, "the first ETA", r.report(id).ETA.Note, `job "side" has no history and no estimate`)
		get(r.scheduler.Wait(r.ctx, id)).of(t)
		equal(t, "the path that it took", r.report(id).CriticalPath, "[list each call]")

		report := checkETA(r, r.start("w"), 3*sec, inspect.Estimated)
		equal(t, "the forecast", []any{report.ETA.Seconds, report.ETA.Late, report.CriticalPath}, "[15 true [list each call]]")
		checkETA(r, r.start("w"), 14*sec, inspect.Estimated)
	})
}

func TestETAOfAFirstRunGoesByItsEndedItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testdb.SQLite(t), config.Config{}, flow("w",
			job.Job{Name: "list", Func: emit("[1,2,3,4,5,6]")}, job.Job{Name: "each", Func: sleep(5 * sec), ForEach: "list", MaxParallel: 2}))
		checkETA(r, r.start("w"), 6*sec, inspect.Guessed)
	})
}

func TestETAAllowsForTheRunsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, testdb.SQLite(t), config.Config{Workers: 2}, flow("w",
			job.Job{Name: "a", Func: sleep(2 * sec)}, job.Job{Name: "b", Func: sleep(2 * sec), Needs: after("a")}))
		r.run("w")
		var last int64
		for range 20 {
			last = r.start("w")
		}
		equal(t, "the last run", checkETA(r, last, sec, inspect.Estimated).Status, job.Queued)
	})
}
