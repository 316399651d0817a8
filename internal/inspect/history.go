package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/estimate"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// definition returns a stored graph.
func (in *Inspector) definition(ctx context.Context, hash string) (*job.Graph, error) {
	if g, found := in.graphs.get(hash); found {
		return g, nil
	}
	spec, err := in.db.Spec(ctx, hash)
	if err != nil {
		return nil, fmt.Errorf("definition %s: %w", hash, err)
	}
	g, err := job.ParseDefinition(spec)
	if err != nil {
		return nil, fmt.Errorf("definition %s: %w", hash, err)
	}
	in.graphs.put(hash, g, weigh(g))
	return g, nil
}

func weigh(g *job.Graph) int { return len(g.Jobs) + countEdges(g)/4 }

// history is how long a graph's jobs took in runs that have ended. An unfinished
// run is left out, since its quick jobs and items end first. It never changes.
type history struct {
	*estimate.History
	graph *job.Graph
	// items counts each for_each job's items in the last run that had any.
	items map[int]int
	// basis tells the runs that it was made from.
	basis []runEnd
}

// runEnd changes if the run is retried.
type runEnd struct {
	id int64
	at store.Time
}

func newHistory(g *job.Graph, newestFirst [][]store.Duration) *history {
	h := &history{graph: g, items: map[int]int{}}
	var past []store.Duration
	for _, durations := range slices.Backward(newestFirst) {
		past = append(past, durations...)
		counts := map[string]int{}
		for _, d := range durations {
			if name, item := job.SplitItemName(d.Job); item >= 0 {
				counts[name] = max(counts[name], item+1)
			}
		}
		for name, count := range counts {
			if i, exists := g.Index(name); exists {
				h.items[i] = count
			}
		}
	}
	h.History = estimate.New(g, past)
	h.Remaining() // It is computed on first use, which must not be shared.
	return h
}

// history returns that of g, which is cached under key unless that is empty.
func (in *Inspector) history(ctx context.Context, key string, g *job.Graph) (*history, error) {
	runs, err := in.db.EndedRuns(ctx, g.Name, estimate.RunsToRead(g))
	if err != nil {
		return nil, err
	}
	basis := make([]runEnd, len(runs))
	for i, run := range runs {
		basis[i] = runEnd{run.ID, run.FinishedAt}
	}
	if h, found := in.histories.get(key); found && slices.Equal(h.basis, basis) {
		return h, nil
	}
	// Items can make a small graph's runs large.
	const enoughRows = 20_000
	var past [][]store.Duration
	for rows := 0; len(past) < len(runs) && rows < max(enoughRows, 2*len(g.Jobs)); {
		durations, err := in.db.RunDurations(ctx, runs[len(past)].ID)
		if err != nil {
			return nil, err
		}
		past, rows = append(past, durations), rows+len(durations)
	}
	h := newHistory(g, past)
	if h.basis = basis; key != "" {
		in.histories.put(key, h, weigh(g))
	}
	return h, nil
}

// part predicts job i or, if that is a for_each job, one of its items. It reports
// false if there is nothing to go by.
func (h *history) part(i int) (time.Duration, bool) {
	if h.graph.Jobs[i].ForEach != "" {
		return h.Item(i)
	}
	return h.Job(i)
}

// parts predicts how many parts job i has.
func (h *history) parts(i int) int { return max(h.items[i], 1) }
