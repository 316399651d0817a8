package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/estimate"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// plan is a stored definition, shared by the runs that have it.
type plan struct {
	hash  string
	graph *job.Graph
	// live is true if the graph came from the registry, and so has its Funcs.
	live bool
	// runnable is true once the graph is known to name nothing that is missing.
	runnable bool
	// history is nil until a run needs it.
	history *estimate.History
	runs    int
}

// storePlan makes sure that a graph's definition is stored, and returns its plan.
func (st *state) storePlan(g *job.Graph, live bool) *plan {
	spec, err := g.Definition()
	st.tx.Fail(err)
	sum := sha256.Sum256(spec)
	hash := hex.EncodeToString(sum[:12])
	st.tx.AddDefinition(store.Definition{Hash: hash, Workflow: g.Name, Spec: spec})
	return st.keepPlan(hash, g, live)
}

func (st *state) keepPlan(hash string, g *job.Graph, live bool) *plan {
	p := st.plans[hash]
	if p == nil {
		p = &plan{hash: hash, graph: g}
		st.plans[hash] = p
	}
	if live {
		p.graph, p.live = g, true
	}
	return p
}

// planOf returns the plan of a stored definition. If it returns nil, the
// transaction has failed.
func (st *state) planOf(hash string) *plan {
	if p := st.plans[hash]; p != nil {
		return p
	}
	g, err := job.ParseDefinition(st.tx.Spec(hash))
	if err != nil {
		st.tx.Fail(fmt.Errorf("definition %s: %w", hash, err))
		return nil
	}
	return st.keepPlan(hash, g, false)
}

func (st *state) evictPlans() {
	if len(st.plans) == len(st.registered) {
		return
	}
	for hash, p := range st.plans {
		if p.runs == 0 && st.registered[p.graph.Name] != p {
			delete(st.plans, hash)
		}
	}
}

// rank returns the longest remaining path from each job, or nil for a chain,
// whose history would decide nothing.
func (st *state) rank(p *plan) []time.Duration {
	if p.history == nil {
		g := p.graph
		oneRoot := len(g.Order) == 1 || len(g.Up[g.Order[1]]) > 0
		if oneRoot && !slices.ContainsFunc(g.Down, func(down []int) bool { return len(down) > 1 }) {
			return nil
		}
		p.history = estimate.New(g, st.tx.Durations(g.Name, estimate.RunsToRead(g)))
	}
	return p.history.Remaining()
}

// learn adds a new result to its plan's history.
func (st *state) learn(v *vertex, result *store.Result) {
	if h := v.run.plan.history; h != nil && result.Status == job.Succeeded {
		h.Add(int(v.index), v.item >= 0, result.FinishedAt.Sub(result.StartedAt))
	}
}
