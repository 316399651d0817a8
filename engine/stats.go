package engine

import "context"

// Stats is how busy a scheduler is. The counts of runs and the pools' use are
// those of the whole cluster.
type Stats struct {
	// Workers is this node's limit, and BusyWorkers how many of them have a job.
	Workers     int `json:"workers"`
	BusyWorkers int `json:"busy_workers"`
	// ReadyJobs counts the jobs that this node could run, and that wait for a
	// worker or under some limit.
	ReadyJobs   int `json:"ready_jobs"`
	QueuedRuns  int `json:"queued_runs"`
	RunningRuns int `json:"running_runs"`
	// PoolUse counts the running jobs of each configured pool.
	PoolUse map[string]int `json:"pool_use"`
}

// Stats returns how busy the scheduler is.
func (s *Scheduler) Stats(ctx context.Context) (Stats, error) {
	var stats Stats
	err := s.do(ctx, func(st *state) error {
		st.dispatch()
		stats = Stats{
			Workers: st.cfg.Workers, BusyWorkers: st.ready.Running(), ReadyJobs: st.ready.Waiting(),
			QueuedRuns: st.queued.total, PoolUse: make(map[string]int, len(st.cfg.Pools)),
		}
		for _, r := range st.runs {
			if r.StartedAt != 0 && r.FinishedAt == 0 {
				stats.RunningRuns++
			}
		}
		for name := range st.cfg.Pools {
			stats.PoolUse[name] = st.ready.PoolUse(name)
		}
		return nil
	})
	if err != nil {
		return Stats{}, err
	}
	return stats, nil
}
