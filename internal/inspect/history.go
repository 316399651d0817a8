package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/predict/estimate"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// storedGraph is a definition. If that cannot be read, fault says why, and graph has
// one job that stands for all.
type storedGraph struct {
	graph *job.Graph
	fault error
}

func (in *Inspector) stored(ctx context.Context, hash string) (storedGraph, error) {
	if s, found := in.graphs.get(hash); found {
		return s, nil
	}
	release, err := in.graphs.claim(ctx, hash)
	if err != nil {
		return storedGraph{}, err
	}
	defer release()
	if s, found := in.graphs.get(hash); found {
		return s, nil
	}
	spec, err := in.db.Spec(ctx, hash)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return storedGraph{}, fmt.Errorf("definition %s: %w", hash, err)
	}
	g, fault := job.ParseDefinition(spec)
	if fault != nil {
		g, err = job.Compile(&job.Workflow{Name: "unreadable", Jobs: []job.Job{{Name: "all jobs", Uses: job.Noop}}})
		return storedGraph{g, fault}, err
	}
	in.graphs.put(hash, storedGraph{graph: g}, weigh(g))
	return storedGraph{graph: g}, nil
}

// definition returns a stored graph, or its stand-in.
func (in *Inspector) definition(ctx context.Context, hash string) (*job.Graph, error) {
	s, err := in.stored(ctx, hash)
	return s.graph, err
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

// newHistory takes the oldest run's durations first.
func newHistory(g *job.Graph, past []store.Duration) *history {
	h := &history{graph: g, items: map[int]int{}}
	countedIn := map[int]int64{}
	for _, d := range past {
		name, item := job.SplitItemName(d.Job)
		if i, exists := g.Index(name); exists && item >= 0 {
			if countedIn[i] != d.RunID {
				countedIn[i], h.items[i] = d.RunID, 0
			}
			h.items[i] = max(h.items[i], item+1)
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
	release, err := in.histories.claim(ctx, key)
	if err != nil {
		return nil, err
	}
	defer release()
	if h, found := in.histories.get(key); found && slices.Equal(h.basis, basis) {
		return h, nil
	}
	past, err := in.db.Durations(ctx, g.Name, estimate.RunsToRead(g))
	if err != nil {
		return nil, err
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
