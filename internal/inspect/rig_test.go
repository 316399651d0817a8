package inspect_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

// rig is a real scheduler, and an inspector with connections of its own.
type rig struct {
	*inspect.Inspector
	t         testing.TB
	ctx       context.Context
	db        string
	scheduler *engine.Scheduler
	committed chan struct{}
}

func newRig(t testing.TB, db string, c config.Config, workflows ...*job.Workflow) *rig {
	t.Helper()
	r := &rig{t: t, ctx: t.Context(), db: db, committed: make(chan struct{}, 1)}
	r.serve(c, workflows...)
	reader, err := store.OpenReader(r.ctx, db)
	must(t, err)
	t.Cleanup(func() {
		r.stop()
		must(t, reader.Close())
	})
	r.Inspector = inspect.New(reader)
	return r
}

func (r *rig) serve(c config.Config, workflows ...*job.Workflow) {
	r.t.Helper()
	s, err := engine.Open(r.ctx, engine.Options{DB: r.db, Config: c, Logger: slog.New(slog.NewTextHandler(r.t.Output(), nil))})
	must(r.t, err)
	s.Observe(func(engine.Commit) {
		select {
		case r.committed <- struct{}{}:
		default:
		}
	})
	must(r.t, s.ReplaceWorkflows(nil, workflows...))
	must(r.t, s.Start())
	r.scheduler = s
}

// stop interrupts the scheduler's jobs, and has it leave.
func (r *rig) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	must(r.t, r.scheduler.Shutdown(now))
}

func (r *rig) start(workflow string) int64 {
	r.t.Helper()
	return get(r.scheduler.StartRun(engine.WithActor(r.ctx, "starter"), workflow, engine.StartOptions{})).of(r.t).ID
}

func (r *rig) run(workflow string) int64 {
	r.t.Helper()
	return get(r.scheduler.Wait(r.ctx, r.start(workflow))).of(r.t).ID
}

func (r *rig) report(id int64) inspect.Report {
	r.t.Helper()
	return get(r.Report(r.ctx, id, inspect.ReportOptions{WithItems: true})).of(r.t)
}

// await waits until a run's jobs are as [states] would put them.
func (r *rig) await(id int64, want string) inspect.Report {
	r.t.Helper()
	for hang := time.After(30 * time.Second); ; {
		report := r.report(id)
		if states(report.Jobs) == want {
			return report
		}
		select {
		case <-r.committed:
		case <-hang:
			r.t.Fatalf("run %d has %s, want %s", id, states(report.Jobs), want)
		}
	}
}

// states puts jobs as "a=running b=upstream", with the reason of one that waits.
func states(jobs []inspect.JobReport) string {
	var words []string
	for _, j := range jobs {
		state := string(j.Status)
		if j.Status == inspect.Waiting {
			state = string(j.Reason.Kind)
		}
		words = append(words, j.Name+"="+state)
	}
	return strings.Join(words, " ")
}

func (r *rig) exec(query string, args ...any) {
	r.t.Helper()
	driver := "sqlite3"
	if store.IsPostgres(r.db) {
		driver = "pgx"
	}
	db := get(sqlx.Open(driver, r.db)).of(r.t)
	defer db.Close()
	get(db.Exec(db.Rebind(query), args...)).of(r.t)
}

type outcome[T any] struct {
	value T
	err   error
}

func get[T any](value T, err error) outcome[T] { return outcome[T]{value, err} }

func (o outcome[T]) of(t testing.TB) T {
	t.Helper()
	must(t, o.err)
	return o.value
}

func (o outcome[T]) refused(t testing.TB, kind error, cause string) {
	t.Helper()
	if !errors.Is(o.err, kind) {
		t.Fatalf("got the error %v, want one that is %q", o.err, kind)
	}
	contains(t, o.err.Error(), cause)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares values by how they print.
func equal(t testing.TB, what string, got, want any) {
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

func each[T, U any](all []T, field func(T) U) (fields []U) {
	for _, e := range all {
		fields = append(fields, field(e))
	}
	return fields
}

func flow(name string, jobs ...job.Job) *job.Workflow { return &job.Workflow{Name: name, Jobs: jobs} }

func after(names ...string) []string { return names }

func fail(context.Context) (json.RawMessage, error) { return nil, errors.New("boom") }

func block(ctx context.Context) (json.RawMessage, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func emit(output string) job.Func {
	return func(context.Context) (json.RawMessage, error) { return json.RawMessage(output), nil }
}

func sleep(d time.Duration) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		select {
		case <-time.After(d):
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
