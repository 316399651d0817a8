package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

// scenario is a random workflow, with the results that a naive reading of the
// rules gives it.
type scenario struct {
	workflow *job.Workflow
	want     map[string]job.Status
	// stepped has a value for each call of a body, to time disturbances by.
	stepped chan struct{}

	mu      sync.Mutex
	called  map[job.Info]int
	failed  map[string]bool
	signals []string
}

var rules = []job.Rule{job.AllSucceeded, job.AllSucceeded, job.NoneFailed, job.AnySucceeded, job.AnyFailed, job.AllDone, job.Always}

// reference applies the table of rules to all the upstream statuses at once.
func reference(rule job.Rule, upstream []job.Status, own job.Status) job.Status {
	bad, succeeded := slices.ContainsFunc(upstream, job.Status.Bad), slices.Contains(upstream, job.Succeeded)
	runs := map[job.Rule]bool{
		job.AllSucceeded: !bad && !slices.Contains(upstream, job.Skipped),
		job.NoneFailed:   !bad && succeeded,
		job.AnySucceeded: succeeded,
		job.AnyFailed:    bad,
		job.AllDone:      true,
		job.Always:       true,
	}[rule]
	switch {
	case runs:
		return own
	case bad:
		return job.UpstreamFailed
	}
	return job.Skipped
}

func newScenario(name string, random *rand.Rand) *scenario {
	s := &scenario{want: map[string]job.Status{"list": job.Succeeded}, stepped: make(chan struct{}, 1000), called: map[job.Info]int{}, failed: map[string]bool{}}
	items := random.IntN(5)
	s.workflow = flow(name, step("list", s.watch(numbers(items))))
	effective := []job.Status{job.Succeeded}
	for i := 1; i <= 3+random.IntN(12); i++ {
		j, own := s.randomJob(random, fmt.Sprint("j", i))
		var upstream []job.Status
		for _, up := range random.Perm(i)[:random.IntN(min(i, 3)+1)] {
			j.Needs, upstream = append(j.Needs, s.workflow.Jobs[up].Name), append(upstream, effective[up])
		}
		if j.Signal == "" && random.IntN(4) == 0 {
			j.ForEach, j.MaxParallel, upstream = "list", random.IntN(3), append(upstream, job.Succeeded)
			if own == job.Skipped || items == 0 {
				own = job.Succeeded
			}
		}
		if j.When = job.AllSucceeded; len(upstream) > 0 {
			j.When = rules[random.IntN(len(rules))]
		}
		status := reference(j.When, upstream, own)
		if s.want[j.Name] = status; status == job.Failed && j.AllowFailure {
			status = job.Succeeded
		}
		effective = append(effective, status)
		s.workflow.Add(j)
	}
	return s
}

// randomJob returns a job, and how it ends if it runs.
func (s *scenario) randomJob(random *rand.Rand, name string) (job.Job, job.Status) {
	retry := []job.Option{job.Retry(2), job.Backoff(1, 1)}
	switch random.IntN(12) {
	case 0:
		return step(name, s.watch(fail), retry...), job.Failed
	case 1:
		return step(name, s.watch(fail), job.AllowFailure()), job.Failed
	case 2:
		return step(name, s.watch(skip)), job.Skipped
	case 3:
		return step(name, s.watch(s.failFirst), retry...), job.Succeeded
	case 4:
		return step(name, s.watch(snoozeOnce)), job.Succeeded
	case 5:
		return step(name, nil, child("good")), job.Succeeded
	case 6:
		return step(name, nil, append(retry, child("bad"))...), job.Failed
	case 7:
		s.signals = append(s.signals, name)
		return step(name, nil, signal(name)), job.Succeeded
	case 8:
		return job.Job{Name: name, Run: &job.Command{Args: []string{"true"}}}, job.Succeeded
	}
	return step(name, s.watch(succeed), job.Pool("one")), job.Succeeded
}

func snoozeOnce(ctx context.Context) (json.RawMessage, error) {
	if job.InfoFrom(ctx).Snoozes == 0 {
		return nil, job.Snooze(0)
	}
	return nil, nil
}

func (s *scenario) failFirst(ctx context.Context) (json.RawMessage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name := job.InfoFrom(ctx).Job; !s.failed[name] {
		s.failed[name] = true
		return fail(ctx)
	}
	return nil, nil
}

func (s *scenario) watch(body job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		info := job.InfoFrom(ctx)
		s.mu.Lock()
		s.called[job.Info{Job: info.Job, Attempt: info.Attempt, Snoozes: info.Snoozes}]++
		s.mu.Unlock()
		s.stepped <- struct{}{}
		return body(ctx)
	}
}

// check compares an ended run with the reference.
func (s *scenario) check(r *rig, run job.Run) {
	results, outcome := r.results(run.ID), job.Succeeded
	for _, j := range s.workflow.Jobs {
		result := results[j.Name]
		if result.Status != s.want[j.Name] {
			r.t.Fatalf("%s: %s is %s (%s), want %s", run.Workflow, j.Name, result.Status, result.Error, s.want[j.Name])
		}
		if result.Status == job.Failed && !j.AllowFailure {
			outcome = job.Failed
		}
		for _, up := range j.Needs {
			if !result.StartedAt.IsZero() && result.StartedAt.Before(results[up].FinishedAt) {
				r.t.Fatalf("%s: %s began before %s ended", run.Workflow, j.Name, up)
			}
		}
	}
	equal(r.t, run.Workflow, run.Status, outcome)
	s.mu.Lock()
	defer s.mu.Unlock()
	for call, count := range s.called {
		if count > 1 || call.Attempt > results[call.Job].Attempts {
			r.t.Fatalf("%s: %+v was called %d times, and its result has %d attempts", run.Workflow, call, count, results[call.Job].Attempts)
		}
	}
}

// fleet is the nodes of one database, oldest first.
type fleet struct {
	nodes     []*rig
	workflows []*job.Workflow
	random    *rand.Rand
}

func (f *fleet) any() *rig { return f.nodes[f.random.IntN(len(f.nodes))] }

// restartOldest gives some nodes a listener, which puts its calls in the way of runs and of jobs that wait.
func (f *fleet) restartOldest() {
	r := f.nodes[0].restart(f.workflows...)
	if f.nodes = append(f.nodes[1:], r); f.random.IntN(2) == 0 {
		must(r.t, r.AddJobListener("hooks", &hooks{}))
	}
}

// play disturbs a run at random points, and then lets it reach its end.
func (f *fleet) play(s *scenario) {
	t, id := f.nodes[0].t, f.any().start(s.workflow.Name)
	allow := func(_ job.Run, err error) {
		if err != nil && !errors.Is(err, engine.ErrConflict) {
			t.Fatalf("%s: %v", s.workflow.Name, err)
		}
	}
	for range f.random.IntN(5) {
		for range f.random.IntN(3) {
			select {
			case <-s.stepped:
			default:
				f.any().stats()
			}
		}
		switch r := f.any(); f.random.IntN(5) {
		case 0:
			f.restartOldest()
		case 1:
			allow(r.Cancel(r.ctx, id))
		case 2:
			allow(r.Retry(r.ctx, id, ""))
		case 3:
			r.Tick()
		case 4:
			for _, name := range s.signals {
				allow(r.Signal(r.ctx, id, name, nil))
			}
		}
	}
	// The first end may be that of a cancel. A retry must then reach the reference.
	for round := range 2 {
		r := f.any()
		if round == 1 {
			allow(r.Retry(r.ctx, id, ""))
		}
		for _, name := range s.signals {
			allow(r.Signal(r.ctx, id, name, nil))
		}
		run, err := r.Wait(r.ctx, id)
		if err != nil {
			t.Fatalf("%s: %v, with the tasks %v", s.workflow.Name, err, column[string](r, "SELECT job || ' ' || state FROM unfinished_jobs"))
		}
		if round == 1 {
			s.check(r, run)
		}
	}
}

func TestRandomWorkflowsMatchTheReference(t *testing.T) {
	for _, setting := range []struct {
		name  string
		open  func(testing.TB) string
		nodes int
	}{{"sqlite", testdb.SQLite, 1}, {"postgres", testdb.Postgres, 1}, {"cluster", testdb.Postgres, 3}} {
		t.Run(setting.name, func(t *testing.T) {
			f := &fleet{random: rand.New(rand.NewPCG(*seed, 1)), workflows: []*job.Workflow{
				flow("good", step("a", succeed), step("b<-a", skip)), flow("bad", step("a", succeed), step("b<-a", fail)),
			}}
			scenarios := make([]*scenario, *trials)
			for i := range scenarios {
				scenarios[i] = newScenario(fmt.Sprint("scenario ", i), f.random)
				f.workflows = append(f.workflows, scenarios[i].workflow)
			}
			options := engine.Options{
				DB: setting.open(t), Tick: 100 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
				Config: config.Config{Workers: 2, Pools: map[string]config.Pool{"one": {Slots: 1}}},
			}
			for range setting.nodes {
				f.nodes = append(f.nodes, startRig(t, options, f.workflows...))
			}
			for _, s := range scenarios {
				f.play(s)
			}
			for _, r := range f.nodes {
				stats := r.stats()
				equal(t, "what is left", []int{stats.QueuedRuns, stats.RunningRuns, stats.ReadyJobs, stats.PoolUse["one"]}, []int{0, 0, 0, 0})
			}
			equal(t, "the rows left", column[int](f.any(), "SELECT count(*) FROM tasks UNION ALL SELECT count(*) FROM results WHERE NOT is_read"), []int{0, 0})
		})
	}
}

var (
	seed   = flag.Uint64("seed", 1, "the seed of the property test")
	trials = flag.Int("trials", 120, "the workflows that the property test tries in each setting")
)
