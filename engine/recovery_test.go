package engine_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestOnlyTheInterruptedJobRunsAgain(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		long, ran := newLatch(), &calls{}
		w := flow("w", step("a", ran.wrap(succeed)), step("long<-a", ran.wrap(long.body)), step("c<-long", ran.wrap(succeed)))
		r := startRig(t, on(db), w)
		id := r.start("w")
		first := long.enter(t)
		r = r.restart(w)
		second := long.enter(t)
		long.open()
		r.finish(id, job.Succeeded, "a=succeeded long=succeeded c=succeeded")
		equal(t, "the calls", ran.String(), "a=1 c=1 long=2")
		equal(t, "the second attempt's key", second.IdempotencyKey, first.IdempotencyKey)
		equal(t, "the attempts", column[string](r, "SELECT status FROM attempts WHERE job = 'long' ORDER BY attempt"), []string{"interrupted", "succeeded"})
		equal(t, "the unfinished jobs", column[int](r, "SELECT count(*) FROM unfinished_jobs"), []int{0})
	})
}

func TestKeysDifferAcrossDatabasesRunsAndJobs(t *testing.T) {
	keys := map[string]bool{}
	for range 2 {
		ran := &calls{}
		r := startRig(t, on(testdb.SQLite(t)), flow("w", step("a", ran.wrap(emit("[1,1]"))), step("b", ran.wrap(succeed), forEach("a"))))
		r.finish(r.start("w"), job.Succeeded, "")
		r.finish(r.start("w"), job.Succeeded, "")
		for _, name := range []string{"a", "b[0]", "b[1]"} {
			for _, info := range ran.of(name) {
				keys[info.IdempotencyKey] = true
			}
		}
	}
	equal(t, "the distinct keys", len(keys), 12)
}

func TestInterruptionsHaveALimit(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		l := newLatch()
		w := flow("w", step("again", l.body), step("once", l.body, job.NoRecover()))
		r := startRig(t, on(db), w)
		id := r.start("w")
		l.enter(t)
		atOnce, cancel := context.WithCancel(t.Context())
		cancel()
		for range 20 {
			l.enter(t)
			must(t, r.Shutdown(atOnce))
			r = startRig(t, on(db), w)
		}
		r.finish(id, job.Failed, "again=failed once=failed")
		results := r.results(id)
		equal(t, "the attempts", []int{results["again"].Attempts, results["once"].Attempts}, []int{20, 1})
		contains(t, results["again"].Error, "20 times")
		contains(t, results["once"].Error, "recover is off")
	})
}

func TestALiveRunKeepsItsGraph(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		l := newLatch()
		deploy := func(withC bool) *job.Workflow {
			w := job.NewWorkflow("w", job.None{})
			last := job.Then(w, "A", w.Input(), func(ctx context.Context, _ job.None) (int, error) {
				_, err := l.body(ctx)
				return 1, err
			})
			if withC {
				last = job.Then(w, "C", last, func(_ context.Context, n int) (int, error) { return n + 10, nil })
			}
			job.Then(w, "B", last, func(_ context.Context, n int) (int, error) { return n + 100, nil })
			return w.Workflow
		}
		r := startRig(t, on(db), deploy(false))
		live := r.start("w")
		l.enter(t)
		r = r.restart(deploy(true))
		fresh := r.start("w")
		l.open()
		r.finish(live, job.Succeeded, "A=succeeded B=succeeded")
		r.finish(fresh, job.Succeeded, "A=succeeded B=succeeded C=succeeded")
		equal(t, "B's outputs", column[string](r, "SELECT output FROM results WHERE job = 'B' ORDER BY run_id"), []string{"101", "111"})
	})
}

func TestARunWaitsForItsMissingJobType(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		l := newLatch()
		r := startRig(t, on(db), flow("w", job.Job{Name: "a", Uses: "etl.load"}))
		must(t, r.AddJob("etl.load", l.body))
		id := r.start("w")
		l.enter(t)
		r = r.restart()
		stats := r.stats()
		equal(t, "the running runs and busy workers", []int{stats.RunningRuns, stats.BusyWorkers}, []int{1, 0})
		must(t, r.AddJob("etl.load", succeed))
		r.finish(id, job.Succeeded, "a=succeeded")
	})
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		l, ran := newLatch(), &calls{}
		w := flow("w", step("a", ran.wrap(l.body)), step("b<-a", ran.wrap(succeed)))
		r := startRig(t, on(db), w)
		id := r.start("w")
		l.enter(t)
		stopped := make(chan error)
		go func() { stopped <- r.Shutdown(r.ctx) }()
		for len(column[int](r, "SELECT id FROM nodes WHERE condition = 'draining'")) == 0 {
			r.stats()
		}
		l.open()
		must(t, receive(t, stopped))
		equal(t, "the calls before the restart", ran.String(), "a=1")
		equal(t, "the nodes present", column[int](r, "SELECT count(*) FROM nodes WHERE left_at IS NULL"), []int{0})
		startRig(t, on(db), w).finish(id, job.Succeeded, "a=succeeded b=succeeded")
		equal(t, "the calls", ran.String(), "a=1 b=1")
	})
}

func TestShutdownInterruptsWhenItsTimeIsUp(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		l := newLatch()
		r := startRig(t, on(db), flow("w", step("a", l.body)))
		id := r.start("w")
		l.enter(t)
		over, end := context.WithCancel(r.ctx)
		end()
		must(t, r.Shutdown(over))
		r = startRig(t, on(db), flow("w", step("a", emit("2"))))
		r.finish(id, job.Succeeded, "a=succeeded")
		equal(t, "the output", r.results(id)["a"].Output, json.RawMessage("2"))
		contains(t, column[string](r, "SELECT error FROM attempts WHERE attempt = 1")[0], "shut down")
	})
}

func TestShutdownInterruptsAJobThatIsBeingLaunched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, on(testdb.SQLite(t)), flow("w", step("a", newLatch().body)))
		// An observer holds the commit loop between the job's claim and its launch.
		claimed, launch := make(chan struct{}), make(chan struct{})
		hold := sync.OnceFunc(func() {
			close(claimed)
			<-launch
		})
		r.Observe(func(engine.Commit) { hold() })
		go r.StartRun(r.ctx, "w", engine.StartOptions{}) //nolint:errcheck // The claim shows that it started.
		<-claimed
		over, end := context.WithCancel(r.ctx)
		end()
		stopped := make(chan error)
		go func() { stopped <- r.Shutdown(over) }()
		synctest.Wait()
		close(launch)
		must(t, <-stopped)
		equal(t, "the attempts", column[string](r, "SELECT status FROM attempts"), []string{"interrupted"})
	})
}

// What the first commit sets off, such as a resumed job that stores its files, may call back before Start has returned.
func TestRequestsAreTakenFromTheFirstCommitOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := openRig(t, on(testdb.SQLite(t)), flow("w", step("a", succeed)))
		answer := make(chan error, 1)
		ask := sync.OnceFunc(func() {
			go func() {
				_, err := r.StartRun(r.ctx, "w", engine.StartOptions{})
				answer <- err
			}()
			synctest.Wait()
		})
		r.Observe(func(engine.Commit) { ask() })
		r.started()
		must(t, receive(t, answer))
	})
}

func TestRunListenerIsCalledAgainAfterACrash(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		l, ran := newLatch(), &calls{}
		open := func() *rig {
			r := openRig(t, on(db), flow("w", step("a", ran.wrap(succeed))))
			must(t, r.AddJobListener("gate", &hooks{runStart: func(ctx context.Context, _ job.Run) error {
				_, err := l.body(ctx)
				return err
			}}))
			must(t, r.Start())
			return r
		}
		r := open()
		id := r.start("w")
		l.enter(t)
		r.kill()
		r = open()
		l.enter(t)
		equal(t, "the calls before the listener returns", ran.String(), "")
		l.open()
		r.finish(id, job.Succeeded, "a=succeeded")
	})
}
