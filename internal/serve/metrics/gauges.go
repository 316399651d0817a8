package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/store"
)

const (
	// patience is how long a scrape waits for the database.
	patience = time.Second
	// recently is how long a failure shows: many scrapes, and a restart.
	recently = 15 * time.Minute
)

var (
	healthy     = prometheus.NewDesc("healthy", "1 if the scheduler runs and its database takes writes.", nil, nil)
	workers     = prometheus.NewDesc("workers", "This node's limit of jobs at once.", nil, nil)
	busyWorkers = prometheus.NewDesc("busy_workers", "Jobs running on this node.", nil, nil)
	abandoned   = prometheus.NewDesc("abandoned_functions", "Go functions on this node that ignored their context, and have not returned.", nil, nil)
	readyJobs   = prometheus.NewDesc("ready_jobs", "Jobs that wait for a worker or under some limit.", nil, nil)
	queuedRuns  = prometheus.NewDesc("queued_runs", "Runs that have not begun, in the whole cluster.", nil, nil)
	runningRuns = prometheus.NewDesc("running_runs", "Runs that have begun and not ended, in the whole cluster.", nil, nil)
	poolSlots   = prometheus.NewDesc("pool_slots", "A pool's limit of jobs at once, if it has one.", []string{"pool"}, nil)
	poolUsed    = prometheus.NewDesc("pool_used_slots", "A pool's running jobs, in the whole cluster.", []string{"pool"}, nil)
	failedRuns  = prometheus.NewDesc("recently_failed_runs", "Runs that failed in the last 15 minutes, in the whole cluster.", []string{"workflow"}, nil)
	lag         = prometheus.NewDesc("supervisor_lag_seconds", "The age of the oldest result that the supervisor has not read.", nil, nil)
)

// gauges asks the scheduler at each scrape. What a failing database cannot tell
// is left out, and the rest of the scrape stands.
type gauges struct{ scheduler *engine.Scheduler }

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{healthy, workers, busyWorkers, abandoned, readyJobs, queuedRuns, runningRuns, poolSlots, poolUsed, failedRuns, lag} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	config := g.scheduler.ConfigInForce()
	set(workers, float64(config.Workers))
	for name, pool := range config.Pools {
		if pool.Slots > 0 {
			set(poolSlots, float64(pool.Slots), name)
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	switch oldest, err := g.scheduler.Reader().OldestUnread(ctx); {
	case err != nil:
	case oldest == 0:
		set(lag, 0)
	default:
		set(lag, max(time.Since(oldest.Std()), 0).Seconds())
	}
	if stats, err := g.scheduler.Stats(ctx); err == nil {
		set(busyWorkers, float64(stats.BusyWorkers))
		set(abandoned, float64(stats.Abandoned))
		set(readyJobs, float64(stats.ReadyJobs))
		set(queuedRuns, float64(stats.QueuedRuns))
		set(runningRuns, float64(stats.RunningRuns))
		for name, used := range stats.PoolUse {
			set(poolUsed, float64(used), name)
		}
	}
	if failures, err := g.scheduler.Reader().FailuresSince(ctx, store.TimeOf(time.Now().Add(-recently))); err == nil {
		for _, f := range failures {
			set(failedRuns, float64(f.Runs), f.Workflow)
		}
	}

	if g.scheduler.Health() == nil {
		set(healthy, 1)
	} else {
		set(healthy, 0)
	}
}
