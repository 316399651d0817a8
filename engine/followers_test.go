package engine_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func leaderAndFollower() (leader, follower *job.Workflow) {
	leader, follower = flow("leader", step("a", succeed)), flow("follower", step("a", succeed))
	leader.Schedules, follower.Schedules = []job.Schedule{{Cron: "0 0 1 1 *"}}, []job.Schedule{{After: "leader"}}
	return leader, follower
}

func (r *rig) followers() []string {
	return column[string](r, "SELECT started_by FROM runs WHERE workflow = 'follower' ORDER BY id")
}

func TestBackfillsAndChildRunsStartNoFollower(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		leader, follower := leaderAndFollower()
		r := startRig(t, on(db), leader, follower, flow("parent", step("call", nil, child("leader"))))
		slots, err := r.Backfill(r.ctx, "leader", engine.BackfillOptions{From: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), To: time.Date(2022, 1, 1, 0, 0, 0, 0, time.UTC)})
		must(t, err)
		r.finish(slots[2].RunID, job.Succeeded, "")
		r.finish(r.start("parent"), job.Succeeded, "")
		r.finish(r.start("leader"), job.Succeeded, "")
		equal(t, "the followers", r.followers(), []string{"after run 6"})
	})
}

func TestARunOutsideTheDaemonStartsItsFollowers(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		leader, follower := leaderAndFollower()
		runAlone := func() {
			solo := startRig(t, engine.Options{DB: db, Solo: true}, leader)
			solo.finish(solo.start("leader"), job.Succeeded, "")
			must(t, solo.Shutdown(solo.ctx))
		}
		runAlone() // Nothing follows it yet.
		r := startRig(t, on(db), leader, follower)
		must(t, r.Shutdown(r.ctx))
		runAlone()
		r = startRig(t, on(db), leader, follower)
		r.finish(3, job.Succeeded, "")
		equal(t, "the followers", r.followers(), []string{"after run 2"})
		if r.Reader().Shared() {
			runAlone()
			r.await(engine.RunEnded, 5, "")
			equal(t, "the followers beside a daemon", r.followers(), []string{"after run 2", "after run 4"})
		}
	})
}

func TestEachSuccessOfARunOutsideTheDaemonHasAFollowerWithItsOwnKeys(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		leader, follower := leaderAndFollower()
		leader.Jobs[0].Func = func(ctx context.Context) (json.RawMessage, error) {
			if job.InfoFrom(ctx).Attempt == 3 {
				return fail(ctx)
			}
			return nil, nil
		}
		r := startRig(t, on(db), leader, follower)
		must(t, r.Shutdown(r.ctx))
		solo := startRig(t, engine.Options{DB: db, Solo: true}, leader)
		solo.finish(solo.start("leader"), job.Succeeded, "")
		for _, ending := range []job.Status{job.Succeeded, job.Failed} {
			solo.retry(1, "a")
			run, err := solo.Wait(solo.ctx, 1)
			must(t, err)
			equal(t, "the retry's ending", run.Status, ending)
		}
		must(t, solo.Shutdown(solo.ctx))
		r = startRig(t, on(db), leader, follower)
		must(t, r.Settle(r.ctx))
		equal(t, "the followers", r.followers(), []string{"after run 1", "after run 1"})
		equal(t, "their sets of keys", column[int](r, "SELECT count(DISTINCT nonce) FROM runs WHERE workflow = 'follower'"), []int{2})
	})
}

func TestAPauseAndAnIntervalOutlastTheirWorkflowsAbsence(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		paused, counted := flow("paused", step("a", succeed)), flow("counted", step("a", succeed))
		paused.Schedules, counted.Schedules = []job.Schedule{{Every: time.Hour}}, []job.Schedule{{Every: time.Hour, Count: 1}}
		r := startRig(t, on(db), paused, counted)
		must(t, r.Pause(r.ctx, "paused"))
		r.advance(time.Hour)
		r.finish(1, job.Succeeded, "")
		for _, meanwhile := range [][]*job.Workflow{nil, {flow("paused", step("a", succeed)), flow("counted", step("a", succeed))}} {
			must(t, r.ReplaceWorkflows([]string{"paused", "counted"}, meanwhile...))
			r.advance(time.Hour)
			paused.Schedules[0].Every /= 2
			must(t, r.ReplaceWorkflows([]string{"paused", "counted"}, paused, counted))
			r.advance(2 * time.Hour)
			equal(t, "the runs", column[string](r, "SELECT workflow FROM runs"), []string{"counted"})
		}
		must(t, r.Resume(r.ctx, "paused"))
		r.advance(time.Hour)
		r.finish(2, job.Succeeded, "")
	})
}
