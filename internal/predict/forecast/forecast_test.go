package forecast_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/predict/forecast"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
)

const s = time.Second

func parts(n int, each time.Duration) []forecast.Part {
	return slices.Repeat([]forecast.Part{{Duration: each}}, n)
}

func TestSimulate(t *testing.T) {
	type jobs = []forecast.Job
	pooled, running := dispatch.Needs{Pool: "p"}, []forecast.Part{{Duration: 5 * s, Running: true}}
	for name, c := range map[string]struct {
		config       config.Config
		jobs, rivals jobs
		starts       []time.Duration
		want         string
	}{
		"the longest path goes first": {
			config: config.Config{Workers: 1}, want: "[{2s 3s} {0s 2s}]",
			jobs: jobs{{Parts: parts(1, s), Remaining: s}, {Parts: parts(1, 2*s), Remaining: 2 * s}},
		},
		"a running job keeps its worker": {
			config: config.Config{Workers: 1}, want: "[{5s 6s} {0s 5s}]",
			jobs: jobs{{Parts: parts(1, s), Remaining: time.Hour}, {Parts: running}},
		},
		"so does a rival": {config: config.Config{Workers: 1}, jobs: jobs{{Parts: parts(1, s)}}, rivals: jobs{{Parts: running}}, want: "[{5s 6s}]"},
		"a wait holds none": {
			config: config.Config{Workers: 1}, jobs: jobs{{Parts: parts(3, 4*s), NoWorker: true}, {Parts: parts(1, s)}}, want: "[{0s 4s} {0s 1s}]",
		},
		"max_parallel": {jobs: jobs{{Parts: parts(5, s), MaxParallel: 2, Down: []int{1}}, {Parts: parts(1, s)}}, want: "[{0s 3s} {3s 4s}]"},
		"a retry time": {jobs: jobs{{Parts: []forecast.Part{{Duration: s, NotBefore: 9 * s}}}}, want: "[{9s 10s}]"},
		"pool slots":   {config: config.Config{Pools: map[string]config.Pool{"p": {Slots: 2}}}, jobs: jobs{{Parts: parts(6, s), Needs: pooled}}, want: "[{0s 3s}]"},
		"a rate, with its past starts": {
			config: config.Config{Pools: map[string]config.Pool{"p": {Rate: config.Rate{Starts: 1, Per: 10 * s}}}},
			jobs:   jobs{{Parts: parts(3, s), Needs: pooled}}, starts: []time.Duration{-4 * s}, want: "[{6s 27s}]",
		},
		"an ended job holds nothing back": {
			jobs: jobs{{Parts: running, Down: []int{1}}, {Ended: true, Down: []int{2}}, {Parts: parts(1, s)}}, want: "[{0s 5s} {0s 0s} {0s 1s}]",
		},
		"time does not overflow": {jobs: jobs{{Parts: parts(3, 1<<62), MaxParallel: 1}}, want: fmt.Sprintf("[{0s %v}]", forecast.Horizon)},
	} {
		spans, ends := forecast.Simulate(forecast.Plan{Jobs: c.jobs, Rivals: c.rivals, Config: &c.config, Starts: map[string][]time.Duration{"p": c.starts}})
		if got := fmt.Sprint(spans); got != c.want || !ends {
			t.Errorf("%s: got %s, %v; want %s", name, got, ends, c.want)
		}
	}
}

func TestAJobThatCannotFitNeverEnds(t *testing.T) {
	plan := forecast.Plan{Jobs: []forecast.Job{{Parts: parts(1, s), Needs: dispatch.Needs{Memory: 2}}}, Config: &config.Config{Memory: 1}}
	if spans, ends := forecast.Simulate(plan); ends {
		t.Fatalf("it ran in %v", spans)
	}
}

// Any schedule that leaves no worker idle ends within Graham's bounds.
func TestTheEndIsWithinTheBoundsOfListScheduling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workers, jobs := rapid.IntRange(1, 5).Draw(t, "workers"), make([]forecast.Job, rapid.IntRange(1, 30).Draw(t, "jobs"))
		var work, longest, end time.Duration
		for i := range slices.Backward(jobs) {
			j, took := &jobs[i], time.Duration(rapid.IntRange(0, 20).Draw(t, "seconds"))*s
			if i < len(jobs)-1 {
				j.Down = rapid.SliceOfNDistinct(rapid.IntRange(i+1, len(jobs)-1), 0, 3, rapid.ID).Draw(t, "down")
			}
			for _, down := range j.Down {
				j.Remaining = max(j.Remaining, jobs[down].Remaining)
			}
			j.Parts, j.Remaining = parts(1, took), j.Remaining+took
			work, longest = work+took, max(longest, j.Remaining)
		}
		spans, _ := forecast.Simulate(forecast.Plan{Jobs: jobs, Config: &config.Config{Workers: workers}})
		for i, span := range spans {
			end = max(end, span.End)
			for _, down := range jobs[i].Down {
				if spans[down].Start < span.End {
					t.Fatalf("job %d starts before job %d ends", down, i)
				}
			}
		}
		if share := work / time.Duration(workers); end < max(share, longest) || end > share+longest {
			t.Fatalf("it ends at %v, with %v for each worker and a path of %v", end, share, longest)
		}
	})
}
