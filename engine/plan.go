package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/internal/estimate"
	"github.com/workflowd/workflowd/internal/refusal"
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

// listing is a workflow as this node has put it in the catalog.
type listing struct {
	graph *job.Graph
	hash  string
}

// syncRegistry brings the config, the catalog and the schedules into line with
// what is registered.
func (st *state) syncRegistry() {
	cfg, graphs := st.snapshot()
	if cfg != st.cfg {
		st.cfg = cfg
		st.ready.Configure(cfg)
	}
	listed := make(map[string]listing, len(graphs))
	st.registered = make(map[string]*plan, len(graphs))
	var changed []string
	for _, g := range graphs {
		was := st.listed[g.Name]
		if was.graph != g {
			changed = append(changed, g.Name)
		}
		if was.graph != g || st.unlisted {
			was = listing{g, st.storePlan(g, true).hash}
			st.tx.List(st.self.ID, g.Name, was.hash)
		}
		p := st.keepPlan(was.hash, g, true)
		p.runnable = false
		listed[g.Name], st.registered[g.Name] = was, p
	}
	for name := range st.listed {
		if st.registered[name] == nil {
			st.tx.Unlist(st.self.ID, name)
			changed = append(changed, name)
		}
	}
	st.unlisted, st.nodeChanged = false, true
	st.afterCommit(func() { st.listed = listed })
	st.syncSchedules(changed)
	st.unpark()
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

// planNamed returns a workflow of this node or else of another, or nil.
func (st *state) planNamed(workflow string) *plan {
	if p := st.registered[workflow]; p != nil || len(st.peers) == 0 || job.CheckName(workflow) != nil {
		return p
	}
	if hash := st.tx.Listed(workflow); hash != "" {
		return st.planOf(hash)
	}
	return nil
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

// bodyOf returns the code of a job, or nil if this node lacks it.
func (st *state) bodyOf(v *vertex) job.Func {
	r := v.run
	if v == r.opening {
		return st.openingBody(r)
	}
	j := &r.plan.graph.Jobs[v.index]
	switch {
	case j.Workflow != "" && (v.task == nil || v.task.ChildID == 0) && st.planNamed(j.Workflow) == nil:
		return nil
	case !j.NeedsWorker():
		return st.Job(job.Noop)
	}
	if j.Func != nil && !r.plan.live {
		current := st.registered[r.Workflow]
		if current == nil {
			return nil
		}
		i, exists := current.graph.Index(j.Name)
		if !exists {
			return nil
		}
		j = &current.graph.Jobs[i]
	}
	switch {
	case j.Uses != "":
		return st.Job(j.Uses)
	case j.Run != nil:
		return st.commands.Job(j.Run)
	}
	return j.Func
}

// checkRunnable refuses a start that could only wait for something that no node
// can have. In a cluster another node may bring it.
func (st *state) checkRunnable(p *plan) error {
	if p.runnable || st.store.Shared() && !st.options.Solo {
		return nil
	}
	for i := range p.graph.Jobs {
		switch j := &p.graph.Jobs[i]; {
		case j.Uses != "" && st.Job(j.Uses) == nil:
			return refusal.Errorf(ErrInvalid, "job %q of workflow %q uses the job type %q, which is not registered", j.Name, p.graph.Name, j.Uses)
		case j.Workflow != "" && st.registered[j.Workflow] == nil:
			return refusal.Errorf(ErrInvalid, "job %q of workflow %q runs the workflow %q, which is not registered", j.Name, p.graph.Name, j.Workflow)
		}
	}
	p.runnable = true
	return nil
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

// Graph returns a workflow that this node or another has registered.
func (s *Scheduler) Graph(ctx context.Context, workflow string) (*job.Graph, error) {
	if g := s.Workflow(workflow); g != nil {
		return g, nil
	}
	var g *job.Graph
	err := s.do(ctx, func(st *state) error {
		p := st.planNamed(workflow)
		if p == nil {
			return noSuchWorkflow(workflow)
		}
		g = p.graph
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}
