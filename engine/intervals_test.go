package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

// bySchedule builds a workflow of one job. If its schedule has a clock, that ends before any test begins.
func bySchedule(name string, j job.Job, s job.Schedule) *job.Workflow {
	w := flow(name, j)
	if s.ByClock() {
		s.End = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	w.Schedules = []job.Schedule{s}
	return w
}

func (r *rig) startSlot(workflow, text string) int64 {
	r.t.Helper()
	slot, err := r.FindSlot(r.ctx, workflow, text)
	must(r.t, err)
	started, err := r.StartRun(r.ctx, workflow, engine.StartOptions{Slot: slot})
	must(r.t, err)
	return started.ID
}

func (r *rig) outputOnSuccess(id int64) string {
	r.t.Helper()
	r.finish(id, job.Succeeded, "")
	return string(r.results(id)["a"].Output)
}

func TestACommandAtMidnightInAmsterdamKnowsItsDayAndWhatCameBefore(t *testing.T) {
	t.Parallel()
	shell := func(script string) job.Job { return job.Job{Name: "a", Run: &job.Command{Shell: script}} }
	testdb.Each(t, func(t *testing.T, db string) {
		tell := shell(`echo "\"$WORKFLOWD_DATE|$WORKFLOWD_INTERVAL_START|$WORKFLOWD_INTERVAL_END|$WORKFLOWD_LAST_SUCCESS\"" > "$WORKFLOWD_OUTPUT"`)
		r := startRig(t, on(db), bySchedule("load", tell, job.Schedule{Cron: "0 0 * * *", Timezone: "Europe/Amsterdam"}), flow("plain", tell),
			bySchedule("report", shell(`cp "$WORKFLOWD_AFTER" "$WORKFLOWD_OUTPUT"`), job.Schedule{After: "load"}))
		first := "2023-03-25|2023-03-24T00:00:00+01:00|2023-03-25T00:00:00+01:00|"
		equal(t, "the first day", r.outputOnSuccess(r.startSlot("load", "2023-03-25")), `"`+first+`"`)
		var after map[string][]job.EarlierRun
		must(t, json.Unmarshal([]byte(r.outputOnSuccess(2)), &after))
		equal(t, "what the follower came after", fmt.Sprintf("%d %s", after["load"][0].RunID, after["load"][0].Outputs["a"]), `1 "`+first+`"`)
		equal(t, "the day of 23 hours", r.outputOnSuccess(r.startSlot("load", "2023-03-27")),
			`"2023-03-27|2023-03-26T00:00:00+01:00|2023-03-27T00:00:00+02:00|2023-03-25T00:00:00+01:00"`)
		equal(t, "a run with no schedule", r.outputOnSuccess(r.start("plain")), `"|||"`)
	})
}

func TestAJobAndItsChildLearnTheRunsThatCoverTheirInterval(t *testing.T) {
	tell := step("a", func(ctx context.Context) (json.RawMessage, error) {
		a, err := job.AntecedentsFrom(ctx)
		text := job.InfoFrom(ctx).Interval.Date()
		for _, run := range a.After["load"] {
			text += fmt.Sprintf(" %d:%s=%s", run.RunID, run.Interval.End.Format("15"), run.Outputs["a"])
		}
		return fmt.Appendf(nil, "%q", text), err
	})
	testdb.Each(t, func(t *testing.T, db string) {
		model := bySchedule("model", tell, job.Schedule{Cron: "0 0 * * *", After: "load"})
		model.Jobs = append(model.Jobs, step("call", nil, child("part")))
		r := startRig(t, on(db), bySchedule("load", step("a", emit("7")), job.Schedule{Cron: "0 0,12 * * *"}), model, flow("part", tell))
		id := r.startSlot("model", "2023-05-02")
		r.finish(r.startSlot("load", "2023-05-02T00:00:00Z"), job.Succeeded, "")
		r.startSlot("load", "2023-05-01T12:00:00Z")
		equal(t, "what the job learnt", r.outputOnSuccess(id), `"2023-05-02 3:12=7 2:00=7"`)
		equal(t, "what its child learnt", r.outputOnSuccess(4), `"2023-05-02 3:12=7 2:00=7"`)
	})
}

func TestARunThatReplacesAnotherTakesOverItsInterval(t *testing.T) {
	inFakeTime(t, "2027-01-01T00:00:00Z", func(t *testing.T, options engine.Options) {
		l := newLatch()
		r := startRig(t, options, scheduled(l.body, job.Schedule{Cron: "0 * * * *", Overlap: job.OverlapReplace, DependsOnPast: true}))
		pass(3 * time.Hour)
		l.open()
		pass(0)
		equal(t, "the hours that are done", column[string](r, "SELECT strftime('%H-', interval_start) || strftime('%H', interval_end) FROM runs WHERE status = 'succeeded'"), []string{"00-03"})
	})
}

func TestACycleAmongWorkflowsIsRefusedWithItsPath(t *testing.T) {
	after := func(name, upstream string) *job.Workflow {
		return bySchedule(name, step("a", succeed), job.Schedule{After: upstream})
	}
	r := startRig(t, on(testdb.SQLite(t)), after("b", "a"), after("c", "b"))
	contains(t, fmt.Sprint(r.AddWorkflow(after("a", "c"))), "cycle: a after c after b after a")
	refused(t, r.Reload(config.Config{}, []string{"b"}, after("b", "c")), engine.ErrInvalid, "cycle: b after c after b")
	equal(t, "the workflows that are left", len(r.Workflows()), 2)
	must(t, r.Reload(config.Config{}, []string{"b"}, after("a", "c")))
}

func loadAndModel(load job.Func) []*job.Workflow {
	return []*job.Workflow{
		bySchedule("load", step("a", load), job.Schedule{Cron: "0 * * * *"}),
		bySchedule("model", step("a", succeed), job.Schedule{Cron: "0 * * * *", After: "load"}),
	}
}

func firstHours(n int) engine.BackfillOptions {
	from := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	return engine.BackfillOptions{From: from, To: from.Add(time.Duration(n-1) * time.Hour), Downstream: true}
}

func TestAnUpstreamOnOneNodeReleasesARunThatAnotherStored(t *testing.T) {
	t.Parallel()
	l := newLatch()
	nodes := startCluster(t, 2, config.Config{}, loadAndModel(l.body)...)
	nodes[0].startSlot("load", "2020-01-01T05:00:00Z")
	l.enter(t)
	id := nodes[1].startSlot("model", "2020-01-01T05:00:00Z")
	nodes[1].stats()
	equal(t, "its hold", column[string](nodes[1], "SELECT hold FROM runs WHERE id = ?", id), []string{"data"})
	l.open()
	nodes[1].finish(id, job.Succeeded, "")
}

const runsAndSlots = "SELECT count(*) FROM runs UNION ALL SELECT count(*) FROM (SELECT DISTINCT workflow, interval_end FROM runs) slots"

func TestTwoBackfillsAtOnceStartEachSlotOnce(t *testing.T) {
	t.Parallel()
	nodes, errs := startCluster(t, 2, config.Config{}, loadAndModel(newLatch().body)...), make(chan error)
	for _, r := range nodes {
		bounded(r)
		go func() {
			_, err := r.StartBackfill(r.ctx, "load", firstHours(600))
			errs <- err
		}()
	}
	must(t, receive(t, errs))
	must(t, receive(t, errs))
	equal(t, "the runs and their slots", column[int](nodes[0], runsAndSlots), []int{1200, 1200})
}

func TestABackfillIsFilledAndCancelledThoughItsNodesAreKilled(t *testing.T) {
	t.Parallel()
	workflows := loadAndModel(newLatch().body)
	nodes := startCluster(t, 2, config.Config{}, workflows...)
	bounded(nodes[1])
	nodes[0].DieAfter(1)
	go nodes[0].StartBackfill(nodes[0].ctx, "load", firstHours(600)) //nolint:errcheck // Its answer is lost in the crash.
	nodes[0].await(engine.RunQueued, 1, "")
	nodes[0].kill()
	equal(t, "the runs when it died", nodes[1].countRuns(), 500)
	nodes[1].Tick()
	nodes[1].awaitEvents(600, func(e engine.Event) bool { return e.Kind == engine.RunQueued && e.Workflow == "model" })
	equal(t, "the runs and their slots", column[int](nodes[1], runsAndSlots), []int{1200, 1200})

	must(t, nodes[1].CancelBackfill(nodes[1].ctx, 1))
	nodes[1].options.Tick = 50 * time.Millisecond
	last := nodes[1].restart(workflows...)
	bounded(last)
	last.until("SELECT CAST(count(*) AS text) FROM runs WHERE status = 'cancelled'", "1200")
}

func TestABackfillThatGoesOnRepeatsOnlyTheSlotsThatLackItsData(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		workflows := loadAndModel(succeed)
		r := startRig(t, on(db), workflows...)
		fill := func(workflow string, hours int) {
			options := firstHours(hours)
			options.Downstream, options.Rerun = false, true
			slots, err := r.Backfill(r.ctx, workflow, options)
			must(t, err)
			for _, slot := range slots {
				r.finish(slot.RunID, job.Succeeded, "")
			}
		}
		fill("load", 3)
		fill("model", 3)
		fill("load", 3)
		fill("model", 2)
		// The third is now one that was cut short before it came to model.
		r.exec(`UPDATE backfills SET filled = FALSE, request = replace(request, '"Among":["load"]', '"Downstream":true') WHERE id = 3`)
		r.options.Tick = 50 * time.Millisecond
		r = r.restart(workflows...)
		r.until("SELECT CAST(count(*) AS text) FROM backfills WHERE filled", "4")
		equal(t, "the runs of each slot", column[int](r, "SELECT count(*) FROM runs WHERE workflow = 'model' GROUP BY interval_end ORDER BY interval_end"), []int{2, 2, 2})
	})
}

func TestCancellingABackfillSparesOnlyTheRunsThatAreReopenedAfterwards(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		w := bySchedule("load", step("a", fail), job.Schedule{Cron: "0 * * * *"})
		w.Add(step("ask<-a", nil, signal("go")))
		r := startRig(t, on(db), w)
		_, err := r.StartBackfill(r.ctx, "load", firstHours(2))
		must(t, err)
		r.finish(1, job.Failed, "")
		r.finish(2, job.Failed, "")
		r.mark(1, "a", job.Succeeded, "")
		must(t, r.CancelBackfill(r.ctx, 1))
		r.finish(1, job.Cancelled, "")

		r.mark(2, "a", job.Succeeded, "")
		equal(t, "the runs that are spared", column[int](r, "SELECT id FROM runs WHERE spared"), []int{2})
		equal(t, "the retries", column[int](r, "SELECT retries - marks FROM runs"), []int{0, 0})
	})
}
