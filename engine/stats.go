package engine

import (
	"context"

	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/store"
)

// Stats is how busy a scheduler is. The counts of runs and the pools' use are
// those of the whole cluster.
type Stats struct {
	// Workers is this node's limit, and BusyWorkers how many of them have a job.
	Workers     int `json:"workers"`
	BusyWorkers int `json:"busy_workers"`
	// Abandoned counts this node's functions that ignored their context, and have not returned.
	Abandoned int `json:"abandoned"`
	// ReadyJobs counts the jobs that this node could run, and that wait for a
	// worker or under some limit.
	ReadyJobs   int `json:"ready_jobs"`
	QueuedRuns  int `json:"queued_runs"`
	RunningRuns int `json:"running_runs"`
	// PoolUse counts the running jobs of each configured pool.
	PoolUse map[string]int `json:"pool_use"`
}

// Stats returns how busy the scheduler is. It changes nothing.
func (s *Scheduler) Stats(ctx context.Context) (Stats, error) {
	var stats Stats
	err := s.submit(ctx, request{committed: func(l *loop) {
		c, load := l.flow.Config, l.placer.Load()
		stats = Stats{Workers: c.Workers, BusyWorkers: min(load.Running, c.Workers), Abandoned: load.Abandoned, ReadyJobs: load.Waiting, PoolUse: make(map[string]int, len(c.Pools))}
		for name := range c.Pools {
			stats.PoolUse[name] = l.placer.PoolUse(name)
		}
	}})
	if err != nil {
		return Stats{}, err
	}
	if stats.QueuedRuns, stats.RunningRuns, err = s.store.UnfinishedCounts(ctx); err != nil {
		return Stats{}, refusal.Errorf(ErrUnavailable, "%w", err)
	}
	uses, err := s.store.GateUses(ctx)
	if err != nil {
		return Stats{}, refusal.Errorf(ErrUnavailable, "%w", err)
	}
	for _, use := range uses {
		for name := range stats.PoolUse {
			if use.Gate == store.PoolGate(name) && use.NodeID != s.lease.holder() {
				stats.PoolUse[name] += use.Held
			}
		}
	}
	return stats, nil
}
