package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/files"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	orExit(err)
	defer os.RemoveAll(dir)

	type Params struct {
		Text string `json:"text"`
	}
	split := func(_ context.Context, p Params) ([]string, error) { return strings.Fields(p.Text), nil }
	measure := func(_ context.Context, word string) (int, error) { return len(word), nil }
	longest := func(_ context.Context, words []string, lengths []int) (string, error) {
		if len(words) == 0 {
			return "", job.Skip("there are no words")
		}
		return words[slices.Index(lengths, slices.Max(lengths))], nil
	}

	w := job.NewWorkflow("words", Params{Text: "jobs are plain functions"})
	words := job.Then(w, "split", w.Input(), split)
	lengths := job.ForEach(w, "measure", words, measure, job.MaxParallel(4), job.Retry(3))
	job.Join(w, "longest", words, lengths, longest)

	s, err := engine.Open(ctx, engine.Options{DB: filepath.Join(dir, "workflowd.db")})
	orExit(err)
	orExit(s.AddWorkflow(w.Workflow))
	orExit(s.Start())
	run, err := s.Run(ctx, "words", engine.StartOptions{})
	orExit(err)
	fmt.Println(resultNamed(s, run, "longest"))
	orExit(s.Shutdown(ctx))
	// Output: longest succeeded "functions"
}

// A job type can be named by any workflow, in Go or in a file.
func Example_jobTypes() {
	s, stop := exampleScheduler()
	defer stop()

	type Greeting struct {
		Name  string        `json:"name"`
		Pause time.Duration `json:"pause"`
	}
	orExit(s.AddJob("greet", job.Typed(func(ctx context.Context, g Greeting) (string, error) {
		info := job.InfoFrom(ctx)
		job.Logger(ctx).Info("greeting", "name", g.Name, "attempt", info.Attempt)
		return fmt.Sprintf("Hello, %s, from %s after %v", g.Name, info.Job, g.Pause), nil
	})))

	dir, err := os.MkdirTemp("", "workflows")
	orExit(err)
	defer os.RemoveAll(dir)
	const file = "{params: {name: world}, jobs: {first: {uses: greet, with: {pause: 90s}}}}"
	orExit(os.WriteFile(filepath.Join(dir, "hello.yaml"), []byte(file), 0o600))
	orExit(files.Workflows(s.Registry, dir))

	run, err := s.Run(context.Background(), "hello", engine.StartOptions{})
	orExit(err)
	fmt.Println(resultNamed(s, run, "first"))
	// Output: first succeeded "Hello, world, from first after 1m30s"
}

// A command's output can be the typed input of a function.
func Example_command() {
	s, stop := exampleScheduler()
	defer stop()
	double := func(_ context.Context, n int) (int, error) { return 2 * n, nil }

	w := job.NewWorkflow("mixed", job.None{})
	w.Add(job.Job{Name: "count", Run: &job.Command{Shell: `echo 21 > "$WORKFLOWD_OUTPUT"`}})
	job.Then(w, "double", job.RefTo[int]("count"), double)

	fmt.Println(resultNamed(s, runExample(s, w.Workflow), "double"))
	// Output: double succeeded 42
}

// What a job returns decides whether it is tried again.
func Example_retries() {
	s, stop := exampleScheduler()
	defer stop()
	errBusy, errForbidden := errors.New("busy"), errors.New("forbidden")
	download := func(ctx context.Context) (string, error) {
		return "", []error{errors.New("connection reset"), errBusy, errForbidden}[job.InfoFrom(ctx).Attempt-1]
	}
	const pause = time.Millisecond

	fetch := func(ctx context.Context, _ job.None) (string, error) {
		page, err := download(ctx)
		switch {
		case errors.Is(err, errForbidden):
			return "", job.Permanent(err)
		case errors.Is(err, errBusy):
			return "", job.RetryAfter(pause, err)
		}
		return page, err
	}

	w := job.NewWorkflow("crawl", job.None{})
	job.Then(w, "fetch", w.Input(), fetch, job.Retry(5), job.Backoff(pause, time.Minute))
	results, err := s.Results(context.Background(), runExample(s, w.Workflow).ID)
	orExit(err)
	fmt.Println(results[0].Error, "on attempt", results[0].Attempts)
	// Output: forbidden on attempt 3
}

// Under the rule all_done, a job can look at how each item ended.
func Example_items() {
	s, stop := exampleScheduler()
	defer stop()
	list := func(context.Context, job.None) ([]string, error) { return []string{"users", "orders"}, nil }
	extract := func(_ context.Context, table string) (int, error) {
		if table == "orders" {
			return 0, errors.New("locked")
		}
		return 100, nil
	}

	failures := func(ctx context.Context, _ job.None) (failed []string, err error) {
		items, err := job.Items(ctx, "extract")
		for _, item := range items {
			if item.Status == job.Failed {
				failed = append(failed, item.Job+": "+item.Error)
			}
		}
		return failed, err
	}

	w := job.NewWorkflow("load", job.None{})
	job.ForEach(w, "extract", job.Then(w, "list", w.Input(), list), extract)
	job.Then(w, "report", w.Input(), failures, job.Needs("extract"), job.When(job.AllDone))
	fmt.Println(resultNamed(s, runExample(s, w.Workflow), "report"))
	// Output: report succeeded ["extract[1]: locked"]
}

func Example_middleware() {
	s, stop := exampleScheduler()
	defer stop()

	s.Use(func(next job.Func) job.Func {
		return func(ctx context.Context) (json.RawMessage, error) {
			output, err := next(ctx)
			if err != nil {
				return nil, fmt.Errorf("attempt %d: %w", job.InfoFrom(ctx).Attempt, err)
			}
			return output, nil
		}
	})

	broken := func(context.Context) (json.RawMessage, error) { return nil, errors.New("disk full") }
	fmt.Println(runExample(s, &job.Workflow{Name: "w", Jobs: []job.Job{{Name: "save", Func: broken}}}).Error)
	// Output: job "save" failed: attempt 1: disk full
}

type failurePrinter struct{ listener.Base }

func (failurePrinter) JobWasExecuted(_ context.Context, e listener.Execution) {
	if e.Status == job.Failed && !e.WillRetry {
		fmt.Printf("%s failed after %d attempts: %s\n", e.Job, e.Attempts, e.Error)
	}
}

type changeFreeze struct{ listener.Base }

func (changeFreeze) VetoJobExecution(context.Context, job.Info) (reason string) {
	return "changes are frozen"
}

func Example_listeners() {
	s, stop := exampleScheduler()
	r := s.Registry

	err := errors.Join(
		r.AddJobListener("failures", failurePrinter{}),
		r.AddJobListener("freeze", changeFreeze{}, listener.And(listener.Workflow("release"), listener.Prefix("deploy"))),
	)
	orExit(err)

	w := &job.Workflow{Name: "release"}
	w.Add(job.Job{Name: "lint", Run: &job.Command{Shell: "exit 3"}}, job.Retry(2), job.Backoff(time.Millisecond, time.Second))
	w.Add(job.Job{Name: "deploy-eu", Uses: job.Noop})
	deploy := resultNamed(s, runExample(s, w), "deploy-eu")
	stop() // It waits for the listeners.
	fmt.Println(deploy)
	// Output:
	// lint failed after 2 attempts: exit code 3
	// deploy-eu skipped vetoed by freeze: changes are frozen
}

func Example_schedule() {
	w := &job.Workflow{Name: "month-end", Jobs: []job.Job{{Name: "close", Uses: job.Noop}}}
	w.Schedules = []job.Schedule{{
		Quartz:     "0 0 18 L * ?",
		Timezone:   "America/New_York",
		Calendar:   "bank-holidays",
		OnExcluded: job.ExcludedBefore,
	}}
	fmt.Println(engine.Check(w, &config.Config{}) == nil)
	fmt.Println(engine.Check(w, &config.Config{Calendars: map[string]config.Calendar{"bank-holidays": {}}}) == nil)
	// Output:
	// false
	// true
}

func ExampleScheduler_Signal() {
	s, stop := exampleScheduler()
	defer stop()
	ctx := context.Background()
	publish := func(_ context.Context, edition string) (string, error) { return "published the " + edition, nil }

	w := job.NewWorkflow("report", job.None{})
	approval := job.Await[string](w, "approval", "approve", job.Timeout(48*time.Hour))
	job.Then(w, "publish", approval, publish)
	orExit(s.AddWorkflow(w.Workflow))

	started, err := s.StartRun(ctx, "report", engine.StartOptions{Key: "2027-01"})
	orExit(err)
	_, err = s.Signal(engine.WithActor(ctx, "editor"), started.ID, "approve", json.RawMessage(`"final edition"`))
	orExit(err)
	run, err := s.Wait(ctx, started.ID)
	orExit(err)
	fmt.Println(resultNamed(s, run, "publish"))
	// Output: publish succeeded "published the final edition"
}

func ExampleScheduler_Retry() {
	s, stop := exampleScheduler()
	defer stop()
	ctx, diskFull := context.Background(), true
	w := job.FromMap("save", map[string][]string{"build": {}, "store": {"build"}}, func(name string) job.Func {
		return func(context.Context) (json.RawMessage, error) {
			if fmt.Println("running", name); name == "store" && diskFull {
				return nil, errors.New("disk full")
			}
			return nil, nil
		}
	})
	run := runExample(s, w)
	fmt.Println(run.Status)

	diskFull = false
	_, err := s.Retry(ctx, run.ID, "")
	orExit(err)
	run, err = s.Wait(ctx, run.ID)
	orExit(err)
	fmt.Println(run.Status)
	// Output:
	// running build
	// running store
	// failed
	// running store
	// succeeded
}

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exampleScheduler starts a scheduler on a temporary database.
func exampleScheduler() (s *engine.Scheduler, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	orExit(err)
	s, err = engine.Open(context.Background(), engine.Options{DB: filepath.Join(dir, "workflowd.db")})
	orExit(err)
	orExit(s.Start())
	return s, func() { orExit(errors.Join(s.Shutdown(context.Background()), os.RemoveAll(dir))) }
}

func runExample(s *engine.Scheduler, w *job.Workflow) job.Run {
	orExit(s.AddWorkflow(w))
	run, err := s.Run(context.Background(), w.Name, engine.StartOptions{})
	orExit(err)
	return run
}

// resultNamed describes how a job ended.
func resultNamed(s *engine.Scheduler, run job.Run, name string) string {
	results, err := s.Results(context.Background(), run.ID)
	orExit(err)
	r := results[slices.IndexFunc(results, func(r job.Result) bool { return r.Job == name })]
	return fmt.Sprintf("%s %s %s%s", r.Job, r.Status, r.Output, r.Error)
}
