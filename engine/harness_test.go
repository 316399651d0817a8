package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// hang is how long a test waits for something before it calls that a hang.
const hang = 90 * time.Second

// rig is a scheduler under test, with a record of its events.
type rig struct {
	*engine.Scheduler
	t       *testing.T
	ctx     context.Context
	options engine.Options

	mu      sync.Mutex
	events  []engine.Event
	changed chan struct{}
}

// openRig returns a scheduler that has not started, and that stops with the test.
func openRig(t *testing.T, options engine.Options, workflows ...*job.Workflow) *rig {
	t.Helper()
	if options.Logger == nil {
		options.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	s, err := engine.Open(ctx, options)
	must(t, err)
	r := &rig{Scheduler: s, t: t, ctx: ctx, options: options, changed: make(chan struct{})}
	s.Observe(func(c engine.Commit) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, c.Events...)
		close(r.changed)
		r.changed = make(chan struct{})
	})
	t.Cleanup(func() {
		cancel()
		s.Crash()
	})
	for _, w := range workflows {
		must(t, s.AddWorkflow(w))
	}
	return r
}

// startRig returns a running scheduler.
func startRig(t *testing.T, options engine.Options, workflows ...*job.Workflow) *rig {
	t.Helper()
	return openRig(t, options, workflows...).started()
}

func (r *rig) started() *rig {
	t := r.t
	t.Helper()
	must(t, r.Start())
	_, err := r.Follow(r.ctx)
	must(t, err)
	return r
}

func on(db string) engine.Options { return engine.Options{DB: db} }

// kill crashes the scheduler, and lets its lease run out at once.
func (r *rig) kill() {
	r.Crash()
	if store.IsPostgres(r.options.DB) {
		r.exec("UPDATE nodes SET expires_at = started_at WHERE id = (SELECT min(id) FROM nodes WHERE left_at IS NULL)")
	}
}

// restart kills the scheduler, which must be the oldest node, and starts another.
func (r *rig) restart(workflows ...*job.Workflow) *rig {
	r.t.Helper()
	r.kill()
	return startRig(r.t, r.options, workflows...)
}

func (r *rig) start(workflow string) int64 {
	r.t.Helper()
	started, err := r.StartRun(r.ctx, workflow, engine.StartOptions{})
	must(r.t, err)
	return started.ID
}

// finish waits for a run, and checks its status and, unless results is empty, all
// its results, given as "a=succeeded b=failed" in any order.
func (r *rig) finish(id int64, status job.Status, results string) job.Run {
	r.t.Helper()
	run, err := r.Wait(r.ctx, id)
	must(r.t, err)
	var got []string
	for name, result := range r.results(id) {
		got = append(got, name+"="+string(result.Status))
	}
	want := strings.Fields(results)
	slices.Sort(got)
	slices.Sort(want)
	if run.Status != status || len(want) > 0 && !slices.Equal(got, want) {
		r.t.Fatalf("run %d is %s (%s) with %.500v, want %s with %v", id, run.Status, run.Error, strings.Join(got, " "), status, want)
	}
	return run
}

func (r *rig) results(id int64) map[string]job.Result {
	r.t.Helper()
	results, err := r.Results(r.ctx, id)
	must(r.t, err)
	byName := map[string]job.Result{}
	for _, result := range results {
		byName[result.Job] = result
	}
	return byName
}

// awaitEvents waits until n events have matched, and returns the last of those.
func (r *rig) awaitEvents(n int, match func(engine.Event) bool) engine.Event {
	r.t.Helper()
	for next := 0; ; {
		r.mu.Lock()
		events, changed := r.events, r.changed
		r.mu.Unlock()
		for ; next < len(events); next++ {
			if match(events[next]) {
				if n--; n == 0 {
					return events[next]
				}
			}
		}
		select {
		case <-changed:
		case <-r.ctx.Done():
			r.t.Fatalf("%d events never came", n)
		}
	}
}

// await waits for an event about a job, or with no name about the run.
func (r *rig) await(kind engine.EventKind, id int64, name string) engine.Event {
	r.t.Helper()
	return r.awaitEvents(1, func(e engine.Event) bool { return e.Kind == kind && e.RunID == id && e.Job == name })
}

// stats returns once all that the scheduler has been told so far is committed.
func (r *rig) stats() engine.Stats {
	r.t.Helper()
	must(r.t, r.Settle(r.ctx))
	stats, err := r.Stats(r.ctx)
	must(r.t, err)
	return stats
}

// advance moves the clock, and returns once what that made due is committed.
func (r *rig) advance(d time.Duration) {
	r.t.Helper()
	r.stats()
	r.Advance(d)
	r.stats()
}

// connect opens the database as a user's SQL client would.
func (r *rig) connect() *sqlx.DB {
	r.t.Helper()
	driver := "sqlite3"
	if store.IsPostgres(r.options.DB) {
		driver = "pgx"
	}
	db, err := sqlx.Open(driver, r.options.DB)
	must(r.t, err)
	return db
}

func (r *rig) exec(query string, args ...any) {
	r.t.Helper()
	db := r.connect()
	defer db.Close()
	_, err := db.Exec(db.Rebind(query), args...)
	must(r.t, err)
}

// column returns the one column of a query.
func column[T any](r *rig, query string, args ...any) []T {
	r.t.Helper()
	db := r.connect()
	defer db.Close()
	var values []T
	must(r.t, db.Select(&values, db.Rebind(query), args...))
	return values
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares values by how they print.
func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s is %.1000s, want %.1000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%.1000q lacks %q", text, want)
	}
}

func refused(t testing.TB, err, kind error, cause string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one that is %q", err, kind)
	}
	contains(t, err.Error(), cause)
}

// flow builds a workflow.
func flow(name string, jobs ...job.Job) *job.Workflow { return &job.Workflow{Name: name, Jobs: jobs} }

// step builds a job from "name" or "name<-upstream,upstream".
func step(spec string, body job.Func, options ...job.Option) job.Job {
	name, needs, _ := strings.Cut(spec, "<-")
	j := job.Job{Name: name, Needs: strings.FieldsFunc(needs, func(r rune) bool { return r == ',' }), Func: body}
	for _, option := range options {
		option(&j)
	}
	return j
}

func forEach(source string) job.Option { return func(j *job.Job) { j.ForEach = source } }
func signal(name string) job.Option    { return func(j *job.Job) { j.Signal = name } }
func child(name string) job.Option     { return func(j *job.Job) { j.Workflow = name } }

func succeed(context.Context) (json.RawMessage, error) { return nil, nil }
func fail(context.Context) (json.RawMessage, error)    { return nil, errors.New("boom") }
func skip(context.Context) (json.RawMessage, error)    { return nil, job.Skip("not today") }

func emit(output string) job.Func {
	return func(context.Context) (json.RawMessage, error) { return json.RawMessage(output), nil }
}

// latch is a job body that waits until the test opens it, or its context ends.
type latch struct {
	entered chan job.Info
	opened  chan struct{}
}

func newLatch() *latch { return &latch{make(chan job.Info, 10_000), make(chan struct{})} }

func (l *latch) open() { close(l.opened) }

func (l *latch) body(ctx context.Context) (json.RawMessage, error) {
	l.entered <- job.InfoFrom(ctx)
	select {
	case <-l.opened:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// enter waits for a job to begin the latch's body.
func (l *latch) enter(t testing.TB) job.Info {
	t.Helper()
	return receive(t, l.entered)
}

func receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(hang):
		t.Fatal("nothing came")
	}
	return value
}

// calls records each call of the bodies that it wraps.
type calls struct {
	mu    sync.Mutex
	byJob map[string][]job.Info
}

func (c *calls) wrap(body job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		info := job.InfoFrom(ctx)
		c.mu.Lock()
		if c.byJob == nil {
			c.byJob = map[string][]job.Info{}
		}
		c.byJob[info.Job] = append(c.byJob[info.Job], info)
		c.mu.Unlock()
		return body(ctx)
	}
}

func (c *calls) of(name string) []job.Info {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.byJob[name])
}

// String counts the calls, as "a=1 b=2".
func (c *calls) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(c.byJob)) {
		counts = append(counts, fmt.Sprint(name, "=", len(c.byJob[name])))
	}
	return strings.Join(counts, " ")
}
