package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/workflowd/workflowd/internal/rules/cluster"
)

// Nodes lists the nodes that have not left, oldest first, with a tenant's jobs or everyone's.
func (in *Inspector) Nodes(ctx context.Context, tenant string) ([]NodeState, error) {
	const mostJobs = 100
	l, err := in.readLoad(ctx)
	if err != nil {
		return nil, err
	}
	states := make([]NodeState, len(l.nodes))
	for i, n := range l.nodes {
		s := NodeState{
			ID: int64(n.ID), Host: n.Host, PID: n.PID, State: cmp.Or(string(n.Condition), "ready"), OneRun: n.OneRun,
			StartedAt: n.StartedAt.Std(), ExpiresAt: n.ExpiresAt.Std(), Workers: n.Own.Workers, Running: n.running,
			Memory: n.Own.Memory, MemoryUsed: n.memory, JobTypes: n.Types, ZoneData: string(n.ZoneData), Jobs: []RunningJob{},
		}
		if !n.alive {
			s.State = "dead"
		} else if n.IsDaemon() {
			s.Differs = l.config.Differences(cluster.SettingsOf(&n.Own))
		}
		for _, t := range l.running {
			if t.NodeID == n.ID && (tenant == "" || t.Tenant == tenant) && len(s.Jobs) < mostJobs {
				s.Jobs = append(s.Jobs, RunningJob{t.RunID, t.Workflow, t.Job, t.StartedAt.Std()})
			}
		}
		s.Abandoned = len(n.Hung)
		for _, a := range n.Hung {
			if (tenant == "" || a.Tenant == tenant) && len(s.AbandonedJobs) < mostJobs {
				s.AbandonedJobs = append(s.AbandonedJobs, RunningJob{a.RunID, a.Workflow, a.Job, a.StartedAt.Std()})
			}
		}
		states[i] = s
	}
	return states, nil
}

// Usage returns the use of workers and pools, and of one tenant or all.
func (in *Inspector) Usage(ctx context.Context, tenant string) (Usage, error) {
	l, err := in.readLoad(ctx)
	if err != nil {
		return Usage{}, err
	}
	u := Usage{Running: len(l.running), Pools: []PoolUse{}, Tenants: []TenantUse{}}
	for _, n := range l.nodes {
		if n.alive {
			u.Workers, u.Abandoned = u.Workers+n.Own.Workers, u.Abandoned+len(n.Hung)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.config.Pools)) {
		p := l.config.Pools[name]
		u.Pools = append(u.Pools, PoolUse{name, p.Slots, l.poolUse[name], p.Rate.Starts, p.Rate.Per.Seconds(), len(l.starts[name])})
	}
	counts, err := in.db.QueuedByTenant(ctx)
	queued := map[string]int{}
	for _, c := range counts {
		queued[c.Tenant] = c.Runs
	}
	names := []string{tenant}
	if tenant == "" {
		names = slices.Concat(slices.Collect(maps.Keys(l.config.Tenants)), slices.Collect(maps.Keys(l.tenantUse)), slices.Collect(maps.Keys(queued)))
		slices.Sort(names)
	}
	for _, name := range slices.Compact(names) {
		t := l.config.Tenants[name]
		u.Tenants = append(u.Tenants, TenantUse{name, t.Slots, cmp.Or(t.Weight, 1), l.tenantUse[name], queued[name], t.MaxQueuedRuns})
	}
	return u, err
}
