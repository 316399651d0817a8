package engine

import (
	"context"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
)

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
	st.unlisted, st.nodeChanged, st.reviewCallsAt = false, true, 0
	st.afterCommit(func() { st.listed = listed })
	st.syncSchedules(changed)
	st.unpark()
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
