package estimate_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/predict/estimate"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

func compile(t *testing.T, jobs ...job.Job) *job.Graph {
	t.Helper()
	for i := range jobs {
		jobs[i].Uses = job.Noop
	}
	g, err := job.Compile(&job.Workflow{Name: "w", Jobs: jobs})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func took(name string, d time.Duration) store.Duration {
	return store.Duration{Job: name, StartedAt: 1, FinishedAt: store.Time(1).Add(d)}
}

func TestHistoryComesBeforeAnEstimateAndThatBeforeAGuess(t *testing.T) {
	g := compile(t, job.Job{Name: "new"}, job.Job{Name: "declared", Estimate: time.Hour},
		job.Job{Name: "seen", Estimate: time.Hour}, job.Job{Name: "each", ForEach: "new"})
	h := estimate.New(g, []store.Duration{
		took("seen", 10*time.Second), took("seen", 30*time.Second), took("removed", time.Hour),
		took("each[0]", 2*time.Second), took("each[1]", 2*time.Second), took("each", 5*time.Second),
	})
	// The average of "seen" is 20s, and it leans towards the latest.
	for i, want := range []string{"1s false", "1h0m0s true", "23s true", "5s true"} {
		if got := fmt.Sprint(h.Job(i)); got != want {
			t.Errorf("%s is predicted as %s, want %s", g.Jobs[i].Name, got, want)
		}
	}
	if got := fmt.Sprint(h.Item(3)); got != "2s true" {
		t.Errorf("an item is predicted as %s", got)
	}
	if got := fmt.Sprint(estimate.New(g, nil).Item(3)); got != "1s false" {
		t.Errorf("an item with no history is predicted as %s", got)
	}
}

func TestLongHistoryFollowsAChange(t *testing.T) {
	h := estimate.New(compile(t, job.Job{Name: "a"}), nil)
	for range 1000 {
		h.Add(0, false, time.Minute)
	}
	for range 20 {
		h.Add(0, false, 2*time.Minute)
	}
	if got, _ := h.Job(0); got < 110*time.Second || got > 2*time.Minute {
		t.Errorf("got %v, want nearly 2m", got)
	}
}

func TestRemainingIsTheLongestPath(t *testing.T) {
	h := estimate.New(compile(t,
		job.Job{Name: "last", Needs: []string{"slow", "quick"}},
		job.Job{Name: "slow", Needs: []string{"first"}, Estimate: 9 * time.Second},
		job.Job{Name: "quick", Needs: []string{"first"}, Estimate: 2 * time.Second},
		job.Job{Name: "first"}), nil)
	before := h.Remaining()
	h.Add(2, false, 20*time.Second)
	if got := fmt.Sprint(before, h.Remaining()); got != "[1s 10s 3s 11s] [1s 10s 21s 22s]" {
		t.Errorf("before and after a new duration, the paths are %s", got)
	}
}

func TestFewerRunsAreReadForALargerGraph(t *testing.T) {
	for jobs, want := range map[int]int{1: 10, 4000: 5, job.MaxJobs: 2} {
		if got := estimate.RunsToRead(&job.Graph{Workflow: job.Workflow{Jobs: make([]job.Job, jobs)}}); got != want {
			t.Errorf("%d jobs: got %d runs, want %d", jobs, got, want)
		}
	}
}
