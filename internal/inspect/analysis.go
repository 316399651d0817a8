package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/predict/forecast"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Analyse analyses a graph by its declared estimates, for the workers and limits of c.
func Analyse(g *job.Graph, c config.Config) Analysis { return newHistory(g, nil).analyse(c) }

// Analyse is the function [Analyse] with the history of the workflow's past runs.
func (in *Inspector) Analyse(ctx context.Context, g *job.Graph, c config.Config) (Analysis, error) {
	h, err := in.history(ctx, "", g)
	if err != nil {
		return Analysis{}, err
	}
	return h.analyse(c), nil
}

func (h *history) analyse(c config.Config) Analysis {
	a := h.shape()
	g, run := h.graph, &store.Run{Tenant: h.graph.Tenant}
	plan := forecast.Plan{Jobs: make([]forecast.Job, len(g.Jobs)), Config: &c}
	skipped := (&runState{Run: run, graph: g, jobs: make([]jobState, len(g.Jobs))}).foreseeSkips()
	for i := range g.Jobs {
		if plan.Jobs[i] = h.plan(i, run); !skipped[i] {
			took, _ := h.part(i)
			plan.Jobs[i].Parts = slices.Repeat([]forecast.Part{{Duration: took}}, h.parts(i))
			a.WorkSeconds += new(predictor).workOf(h, i)
		}
	}
	a.Workers = c.WorkerLimit()
	if spans, ends := forecast.Simulate(plan); ends {
		for _, span := range spans {
			a.PredictedSeconds = max(a.PredictedSeconds, span.End.Seconds())
		}
	}
	return a
}

// shape is the part of an analysis that no limit changes.
func (h *history) shape() Analysis {
	g := h.graph
	a := Analysis{Workflow: g.Name, Edges: countEdges(g), Jobs: make([]GraphJob, 0, len(g.Jobs))}
	critical := map[int]bool{}
	path, length := h.longestPath()
	for _, i := range path {
		critical[i], a.CriticalPath = true, append(a.CriticalPath, g.Jobs[i].Name)
	}
	a.CriticalSeconds = length.Seconds()
	for n, stage := range stagesOf(g) {
		names := make([]string, len(stage))
		for k, i := range stage {
			j := &g.Jobs[i]
			took, known := h.Job(i)
			if names[k] = j.Name; !known {
				a.Guessed++
			}
			a.Jobs = append(a.Jobs, GraphJob{
				Name: j.Name, Kind: kindOf(j, false), Needs: j.Needs, Target: j.Uses + j.Workflow + j.Signal, When: j.When, ForEach: j.ForEach,
				Pool: j.Pool, Stage: n + 1, Seconds: took.Seconds(), Guessed: !known, Critical: critical[i],
			})
		}
		if a.Stages = append(a.Stages, names); n == 0 || len(names) > len(a.Stages[a.WidestStage-1]) {
			a.WidestStage = n + 1
		}
	}
	return a
}

// longestPath is that of a run in which nothing fails, with no bound on workers.
func (h *history) longestPath() (path []int, length time.Duration) {
	g := h.graph
	r := &runState{Run: &store.Run{}, graph: g, jobs: make([]jobState, len(g.Jobs))}
	p := &prediction{spans: make([]forecast.Span, len(g.Jobs)), skipped: r.foreseeSkips()}
	for _, i := range g.Order {
		span := &p.spans[i]
		for _, up := range g.Up[i] {
			span.End = max(span.End, p.spans[up].End)
		}
		if took, _ := h.part(i); !p.skipped[i] {
			rounds := 1
			if bound := g.Jobs[i].MaxParallel; bound > 0 {
				rounds = (h.parts(i) + bound - 1) / bound
			}
			span.End = min(span.End+toDuration(took.Seconds()*float64(rounds)), forecast.Horizon)
		}
		length = max(length, span.End)
	}
	return (&view{runState: r, prediction: p}).criticalPath(), length
}

// stagesOf puts each job in the stage after the last of those that it needs.
func stagesOf(g *job.Graph) (stages [][]int) {
	stageOf := make([]int, len(g.Jobs))
	for _, i := range g.Order {
		for _, up := range g.Up[i] {
			stageOf[i] = max(stageOf[i], stageOf[up]+1)
		}
		if stageOf[i] == len(stages) {
			stages = append(stages, nil)
		}
		stages[stageOf[i]] = append(stages[stageOf[i]], i)
	}
	return stages
}

func countEdges(g *job.Graph) (edges int) {
	for _, up := range g.Up {
		edges += len(up)
	}
	return edges
}
