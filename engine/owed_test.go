package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

// ear is a listener that notes the calls which are stored, and can be held up in them.
type ear struct {
	listener.Base
	held *latch

	mu    sync.Mutex
	heard map[int64][]string
	ids   []string
}

func (e *ear) hear(ctx context.Context, run int64, what string) {
	e.mu.Lock()
	if e.heard == nil {
		e.heard = map[int64][]string{}
	}
	e.heard[run], e.ids = append(e.heard[run], what), append(e.ids, listener.CallID(ctx))
	e.mu.Unlock()
	if e.held != nil {
		_, _ = e.held.body(ctx)
	}
}

func (e *ear) JobWasExecuted(ctx context.Context, x listener.Execution) {
	e.hear(ctx, x.RunID, fmt.Sprint(x.Job, ":", x.Status, ":", len(x.Output)))
}

func (e *ear) RunToBeExecuted(context.Context, job.Run) error { return nil }

func (e *ear) RunWasExecuted(ctx context.Context, run job.Run) {
	e.hear(ctx, run.ID, fmt.Sprint("run:", run.Status, ":", len(run.Params)))
}

func (e *ear) DeadlineAtRisk(context.Context, job.Run, time.Time) {}

func (e *ear) DeadlineMissed(ctx context.Context, run job.Run) { e.hear(ctx, run.ID, "missed") }

func (r *rig) listen(name string, l listener.JobListener) *rig {
	must(r.t, r.AddJobListener(name, l))
	return r
}

// allHeard returns once the scheduler owes no call.
func (r *rig) allHeard() { must(r.t, r.AwaitListeners(r.ctx)) }

func patient(db string) engine.Options { return engine.Options{DB: db, ListenerTimeout: hang} }

func TestACrashLosesNoCallOfAListener(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db string) {
		large, gate := `"`+strings.Repeat("x", 998)+`"`, newLatch()
		w := flow("w", step("a", emit(large)), step("b<-a", gate.body), step("c<-b", failOnce))
		w.Deadline, w.Params = time.Hour, job.Values{"p": json.RawMessage(large)}
		slow := &ear{held: newLatch()}
		r := startRig(t, patient(db), w).listen("ear", slow)
		id := r.start("w")
		slow.held.enter(t)
		r.advance(time.Hour)
		gate.open()
		r.finish(id, job.Failed, "")
		r.retry(id, "a")
		r.finish(id, job.Succeeded, "")

		quick := &ear{}
		r = r.restart(w).listen("ear", quick)
		r.allHeard()
		equal(t, "the calls", quick.heard[id], strings.Fields(`a:succeeded:1000 missed b:succeeded:0 c:failed:0 run:failed:1006
			a:succeeded:1000 b:succeeded:0 c:succeeded:0 run:succeeded:1006`))
		equal(t, "the id of the repeat", quick.ids[0], slow.ids[0])
		distinct := map[string]bool{}
		for _, id := range quick.ids {
			distinct[id] = true
		}
		equal(t, "the distinct ids", len(distinct), 9)
		equal(t, "the rows left", column[int](r, "SELECT count(*) FROM listener_calls"), []int{0})
	})
}

func TestAShutdownRepeatsNoCall(t *testing.T) {
	db, w, first, second := testdb.SQLite(t), flow("w", step("a", succeed)), &ear{}, &ear{}
	r := startRig(t, on(db), w).listen("ear", first)
	r.finish(r.start("w"), job.Succeeded, "")
	must(t, r.Shutdown(r.ctx))
	startRig(t, on(db), w).listen("ear", second).allHeard()
	equal(t, "the calls before and after", []int{len(first.ids), len(second.ids)}, []int{2, 0})
}

func TestASlowListenersBacklogWaitsOnDiskAndInOrder(t *testing.T) {
	t.Parallel()
	const items, runs = 4000, 400
	testdb.Each(t, func(t *testing.T, db string) {
		slow, other := &ear{held: newLatch()}, &ear{}
		r := startRig(t, patient(db), flow("wide", step("list", numbers(items)), step("each", succeed, forEach("list"))),
			flow("small", step("a", succeed)), flow("bystander", step("a", succeed)))
		must(t, r.AddJobListener("slow", slow, listener.Not(listener.Workflow("bystander"))))
		must(t, r.AddJobListener("other", other, listener.Workflow("bystander")))
		wide := r.start("wide")
		r.finish(wide, job.Succeeded, "")
		for range runs {
			_, err := r.Run(r.ctx, "small", engine.StartOptions{})
			must(t, err)
		}
		if held := r.CallsInMemory(); held > items/2+runs {
			t.Fatalf("%d calls are in memory", held)
		}
		other.held = newLatch()
		r.start("bystander")
		other.held.enter(t)
		other.held.open()

		slow.held.open()
		r.allHeard()
		equal(t, "the number of calls", len(slow.ids), items+3+2*runs)
		equal(t, "the rows left", column[int](r, "SELECT count(*) FROM listener_calls"), []int{0})
		for id, heard := range slow.heard {
			if id != wide {
				equal(t, "a small run's calls", heard, []string{"a:succeeded:0", "run:succeeded:2"})
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		next := 0
		for _, e := range r.events {
			if e.Kind == engine.JobEnded && e.RunID == wide {
				contains(t, slow.heard[wide][next], e.Job+":")
				next++
			}
		}
	})
}

func TestAWorkflowWithNoListenerStoresNoCalls(t *testing.T) {
	r := startRig(t, on(testdb.SQLite(t)), flow("w", step("a", succeed)))
	r.exec("CREATE TRIGGER none BEFORE INSERT ON listener_calls BEGIN SELECT raise(ABORT, 'stored'); END")
	must(t, r.AddJobListener("ear", &ear{}, listener.Workflow("another")))
	r.finish(r.start("w"), job.Succeeded, "")
}

func TestOnlyACallThatKeepsEndingTheProcessIsGivenUp(t *testing.T) {
	t.Parallel()
	w, ended := flow("w", step("a", succeed), step("b<-a", succeed), step("c<-b", succeed)), t.Context().Done()
	// The call about b never returns, and that about c does only the second time.
	var triesOfB, triesOfC atomic.Int64
	stuck := make(chan bool)
	deadly := &hooks{each: func(note string) {
		switch {
		case strings.HasPrefix(note, "after b"):
			triesOfB.Add(1)
		case strings.HasPrefix(note, "after c") && triesOfC.Add(1) == 1:
		case strings.HasPrefix(note, "run"):
			stuck <- false
			return
		default:
			return
		}
		stuck <- true
		<-ended
	}}
	r := startRig(t, patient(testdb.SQLite(t)), w).listen("ear", deadly)
	r.finish(r.start("w"), job.Succeeded, "")
	for receive(t, stuck) {
		if triesOfB.Load() > 25 {
			t.Fatal("the calls never got past that about b")
		}
		r = r.restart(w).listen("ear", deadly)
	}
	equal(t, "whether the call about b had its 21 tries", triesOfB.Load() >= 21, true)
	equal(t, "the tries of the call about c", triesOfC.Load(), 2)
}

func TestCallsForAListenerThatIsGoneAreDroppedAfterAWeek(t *testing.T) {
	w, slow := flow("w", step("a", succeed)), &ear{held: newLatch()}
	r := startRig(t, patient(testdb.SQLite(t)), w).listen("ear", slow)
	r.finish(r.start("w"), job.Succeeded, "")
	r = r.restart(w)
	r.advance(6 * 24 * time.Hour)
	equal(t, "the rows after six days", column[int](r, "SELECT count(*) FROM listener_calls"), []int{1})
	r.advance(2 * 24 * time.Hour)
	equal(t, "the rows after eight", column[int](r, "SELECT count(*) FROM listener_calls"), []int{0})
}

func TestAListenerOnOneNodeAppliesToRunsThatAnotherTakes(t *testing.T) {
	t.Parallel()
	options := engine.Options{DB: testdb.Postgres(t), Config: config.Config{Workers: 2}}
	ran, heard := &calls{}, &ear{}
	w := flow("w", step("a", ran.wrap(succeed)), step("frozen<-a", ran.wrap(succeed)), step("ask", nil, signal("go")))
	closed := flow("closed", step("a", ran.wrap(succeed)))
	// No node has both gates, and the one that has the code has neither.
	first := openRig(t, options).listen("ear", heard).listen("books", &hooks{runStart: func(_ context.Context, run job.Run) error {
		return map[string]error{"closed": errors.New("the books are closed")}[run.Workflow]
	}})
	second := openRig(t, options).listen("freeze", &hooks{veto: func(info job.Info) string { return map[string]string{"frozen": "no", "ask": "no"}[info.Job] }})
	must(t, first.Start())
	must(t, second.Start())
	r := startRig(t, options, w, closed)

	contains(t, r.finish(r.start("closed"), job.Failed, "a=cancelled").Error, "the books are closed")
	id := r.start("w")
	r.finish(id, job.Succeeded, "a=succeeded frozen=skipped ask=skipped")
	equal(t, "the calls and attempts", fmt.Sprint(ran, " ", r.results(id)["a"].Attempts), "a=1 1")
	first.finish(id, job.Succeeded, "")
	first.allHeard()
	equal(t, "what the first node heard", heard.heard[id], []string{"a:succeeded:0", "run:succeeded:2"})
}

func TestAnotherNodeMakesADeadNodesCalls(t *testing.T) {
	t.Parallel()
	w, slow, quick := flow("w", step("a", succeed)), &ear{held: newLatch()}, &ear{}
	first := startRig(t, patient(testdb.Postgres(t)), w).listen("ear", slow)
	id := first.start("w")
	first.finish(id, job.Succeeded, "")
	second := startRig(t, first.options, w).listen("ear", quick)
	second.allHeard()
	equal(t, "the calls while the first node lives", len(quick.ids), 0)
	first.kill()
	second.Tick()
	second.allHeard()
	equal(t, "the calls", quick.heard[id], []string{"a:succeeded:0", "run:succeeded:2"})
}
