package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// runState is a run's rows, laid over its graph.
type runState struct {
	*store.Run
	graph *job.Graph
	jobs  []jobState
}

// record is the rows of a job or an item. At most one is set.
type record struct {
	result *store.Result
	task   *store.Task
}

func (r record) begun() bool { return r.result != nil || r.task != nil }

type jobState struct {
	record
	// triggered is true once nothing upstream holds the job back. A job has no row
	// from then until it starts.
	triggered bool
	// expanded is true if items has all of a for_each job's items, begun or not.
	expanded bool
	items    []record
}

func (in *Inspector) readRun(ctx context.Context, id int64) (*runState, error) {
	rows, err := in.db.Snapshot(ctx, id)
	if err != nil {
		return nil, runError(id, err)
	}
	g, err := in.definition(ctx, rows.Run.Definition)
	if err != nil {
		return nil, err
	}
	r := &runState{Run: rows.Run, graph: g, jobs: make([]jobState, len(g.Jobs))}
	for i := range rows.Results {
		r.recordOf(rows.Results[i].Job).result = &rows.Results[i]
	}
	for i := range rows.Tasks {
		r.recordOf(rows.Tasks[i].Job).task = &rows.Tasks[i]
	}
	for i := range r.jobs {
		state := &r.jobs[i]
		if state.result != nil {
			state.expanded = len(state.items) > 0 || state.result.Status == job.Succeeded
			// A retry may have left tasks for items that no longer exist.
			for len(state.items) > 0 && state.items[len(state.items)-1].result == nil {
				state.items = state.items[:len(state.items)-1]
			}
			continue
		}
		state.triggered = r.verdict(i, func(up int) *store.Result { return r.jobs[up].result }) == listener.Fire
		if state.triggered && g.Jobs[i].ForEach != "" {
			if err := in.expand(ctx, r, i); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

// recordOf returns where the rows with a name belong, which for a name that the
// graph lacks is nowhere.
func (r *runState) recordOf(name string) *record {
	name, item := job.SplitItemName(name)
	i, exists := r.graph.Index(name)
	if !exists {
		return &record{}
	}
	state := &r.jobs[i]
	if item < 0 {
		return &state.record
	}
	state.growTo(item + 1)
	return &state.items[item]
}

func (s *jobState) growTo(items int) {
	s.items = append(s.items, make([]record, max(items-len(s.items), 0))...)
}

// verdict is what job i's dependency listener makes of the upstream results, of
// which some may be nil.
func (r *runState) verdict(i int, resultOf func(up int) *store.Result) listener.Verdict {
	upstream := r.graph.Up[i]
	if len(upstream) == 0 {
		return listener.Fire
	}
	dependency := listener.NewDependency(r.graph.Jobs[i].When, int32(len(upstream)))
	for _, up := range upstream {
		if result := resultOf(up); result != nil {
			if verdict := dependency.JobWasExecuted(&job.Result{Status: result.Status, Tolerated: result.Tolerated}); verdict != listener.Wait {
				return verdict
			}
		}
	}
	return listener.Wait
}

// outputID names one output for good, since a retry changes the time.
type outputID struct {
	run int64
	job int
	at  store.Time
}

// expand gives a triggered for_each job an item for each element of its source's output.
func (in *Inspector) expand(ctx context.Context, r *runState, i int) error {
	name := r.graph.Jobs[i].ForEach
	source, _ := r.graph.Index(name)
	id := outputID{r.ID, source, r.jobs[source].result.FinishedAt}
	length, found := in.lengths.get(id)
	if !found {
		result, err := in.db.Result(ctx, r.ID, name)
		if errors.Is(err, store.ErrNotFound) {
			return nil // The run has just been retried.
		} else if err != nil {
			return err
		}
		length = arrayLength(result.Output)
		in.lengths.put(id, length, 100)
	}
	state := &r.jobs[i]
	state.growTo(length)
	state.items, state.expanded = state.items[:length], true
	return nil
}

func arrayLength(array []byte) (length int) {
	decoder := json.NewDecoder(bytes.NewReader(array))
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return 0
	}
	for element := (json.RawMessage{}); length < job.MaxJobs && decoder.More() && decoder.Decode(&element) == nil; {
		length++
	}
	return length
}

// stops reports whether job i is being cancelled with its run.
func (r *runState) stops(i int) bool { return r.Stops(r.graph.Jobs[i].When) }
