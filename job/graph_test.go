package job_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

func TestCyclesAreReportedWithTheirPaths(t *testing.T) {
	for want, needs := range map[string]map[string][]string{
		"cycle: a -> a":                          {"a": {"a"}},
		"cycle: b -> c -> d -> b":                {"a": {"b"}, "b": {"root", "d"}, "c": {"b"}, "d": {"c"}, "root": nil},
		"cycle: a -> b -> a\ncycle: c -> d -> c": {"a": {"b"}, "b": {"a"}, "c": {"d"}, "d": {"c"}},
	} {
		if _, err := job.Compile(graphOf(needs)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEdgesAreIndexedOnceInACopy(t *testing.T) {
	w := graphOf(map[string][]string{"a": nil, "b": nil, "c": {"b", "b"}, "d": {"a"}})
	w.Jobs[2].ForEach, w.Jobs[3].ForEach = "a", "a"
	g := compile(t, w)
	if got := [][]int{g.Up[2], g.Up[3], g.Down[0], g.Down[1]}; !reflect.DeepEqual(got, [][]int{{1, 0}, {0}, {2, 3}, {2}}) {
		t.Errorf("the edges are %v", got)
	}
	if !slices.Equal(g.Jobs[2].Needs, []string{"b", "a"}) || !slices.Equal(w.Jobs[2].Needs, []string{"b", "b"}) {
		t.Errorf("the graph needs %v and the workflow %v", g.Jobs[2].Needs, w.Jobs[2].Needs)
	}
}

func TestOrderPutsEveryJobAfterItsNeeds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		names, needs := random.Perm(1+random.IntN(30)), map[string][]string{}
		for i, name := range names {
			var up []string
			for range random.IntN(min(i, 4) + 1) {
				up = append(up, strconv.Itoa(names[random.IntN(i)]))
			}
			needs[strconv.Itoa(name)] = up
		}
		g, done := compile(t, graphOf(needs)), map[string]bool{}
		for _, i := range g.Order {
			if slices.ContainsFunc(needs[g.Jobs[i].Name], func(up string) bool { return !done[up] }) {
				t.Fatalf("%v is out of order for %v", g.Order, needs)
			}
			done[g.Jobs[i].Name] = true
		}
		if len(done) != len(names) {
			t.Fatalf("%v leaves jobs of %v out", g.Order, needs)
		}
	}
}

// largest is a chain of the most jobs allowed, whose last job needs all the others.
func largest() *job.Workflow {
	w := &job.Workflow{Name: "w", Jobs: make([]job.Job, job.MaxJobs)}
	names := make([]string, job.MaxJobs)
	for i := range names {
		names[i] = strconv.Itoa(i)
		w.Jobs[i] = job.Job{Name: names[i], Uses: job.Noop, Needs: names[max(i-1, 0):i]}
	}
	w.Jobs[job.MaxJobs-1].Needs = names[:job.MaxJobs-1]
	return w
}

func TestTheLargestGraph(t *testing.T) {
	w := largest()
	if g := compile(t, w); len(g.Order) != job.MaxJobs || len(g.Up[job.MaxJobs-1]) != job.MaxJobs-1 {
		t.Errorf("%d jobs are in order", len(g.Order))
	}
	w.Jobs[0].Needs = []string{"199998"}
	_, err := job.Compile(w)
	wantError(t, err, "16 -> 17 -> (199981 more) -> 0")
	w.Add(job.Job{Name: "one more", Uses: job.Noop})
	_, err = job.Compile(w)
	wantError(t, err, "200001 jobs, over the limit of 200,000")
}

func BenchmarkCompileTheLargestGraph(b *testing.B) {
	w := largest()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := job.Compile(w); err != nil {
			b.Fatal(err)
		}
	}
}

func TestADefinitionKeepsAllButCodeAndSchedules(t *testing.T) {
	w := &job.Workflow{Name: "w", Params: values(`{"a":null,"b":"<x>"}`), Timeout: time.Hour}
	w.Add(job.Job{Name: "code", Func: nothing})
	w.Add(job.Job{Name: "command", Run: &job.Command{Shell: "true"}}, job.Needs("code"), job.When(job.AllDone),
		job.With("n", 1), job.Retry(3), job.Backoff(4, 5), job.Timeout(6), job.AllowFailure(), job.NoRecover(),
		job.Exclusive(), job.Pool("p"), job.Memory(7), job.Priority(8), job.Estimate(9))
	plain, _ := compile(t, w).Definition()
	w.Schedules = []job.Schedule{{Every: time.Hour}}
	if scheduled, _ := compile(t, w).Definition(); !bytes.Equal(plain, scheduled) {
		t.Errorf("a schedule changed the definition to %s", scheduled)
	}
	g, err := job.ParseDefinition(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := job.Job{Name: "command", Run: &job.Command{Shell: "true"}, Needs: []string{"code"}, When: job.AllDone,
		With: values(`{"n":1}`), Retry: job.RetryPolicy{Attempts: 3, Backoff: 4, MaxBackoff: 5}, Timeout: 6,
		AllowFailure: true, NoRecover: true, Exclusive: true, Pool: "p", Memory: 7, Priority: 8, Estimate: 9}
	if !reflect.DeepEqual(g.Jobs[1], want) || !reflect.DeepEqual(g.Params, w.Params) || g.Timeout != time.Hour {
		t.Errorf("%s was read as %+v", plain, g.Workflow)
	}
	_, err = (&attempt{info: job.Info{Job: "code"}}).call(g.Jobs[0].Func)
	wantError(t, err, `the code of job "code" is not part of a stored workflow`)
}

func TestScheduleThatCannotBeStoredIsRefused(t *testing.T) {
	for _, s := range []job.Schedule{
		{Every: time.Hour, End: time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)},
		{Every: time.Hour, Params: job.Values{"p": {}}},
	} {
		_, err := job.Compile(&job.Workflow{Name: "w", Jobs: []job.Job{{Name: "a", Uses: job.Noop}}, Schedules: []job.Schedule{{Cron: "@daily"}, s}})
		wantError(t, err, "schedule 2 cannot be stored")
	}
}

func TestGraphIsUntouchedByLaterChangesToItsWorkflow(t *testing.T) {
	build := func() *job.Workflow {
		return &job.Workflow{
			Name: "w", Params: values(`{"p":1}`), Schedules: []job.Schedule{{Cron: "@daily", Params: values(`{"p":2}`)}},
			Jobs: []job.Job{{Name: "a", Needs: []string{}, With: values(`{"p":3}`), Run: &job.Command{Args: []string{"true"}, Env: map[string]string{"A": "1"}}}},
		}
	}
	w := build()
	g, err := job.Compile(w)
	if err != nil {
		t.Fatal(err)
	}
	clear(w.Params)
	clear(w.Schedules[0].Params)
	clear(w.Schedules)
	clear(w.Jobs[0].With)
	clear(w.Jobs[0].Run.Args)
	clear(w.Jobs[0].Run.Env)
	w.Jobs[0].Run.Dir = "elsewhere"
	if !reflect.DeepEqual(&g.Workflow, build()) {
		t.Errorf("the graph has become %+v", g.Workflow)
	}
}
