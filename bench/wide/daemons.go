package wide

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/bench/stores"
)

func idle(r *rig) {
	for _, database := range []string{stores.SQLite, stores.Postgres} {
		s := r.siteOn(database)
		s.workflow("one", sideBySide(1, noop))
		n := s.serve()
		n.runs("one", 1)()
		r.figure("CPU on "+database, n.idlePercent(), "% of a core", report.AtMost(0.2))
		r.figure("memory on "+database, n.residentMB(), "MB", noTarget)
		n.stop(syscall.SIGTERM)
	}
}

func schedules(r *rig) {
	const allowedToStart = 10 * time.Second
	s, size := r.site(), r.size(10_000)
	due := time.Now().Add(allowedToStart + calm + r.Idle).Truncate(time.Second).UTC()
	for i := range size {
		s.workflow(fmt.Sprint("w", i), fmt.Sprintf("schedule: {quartz: '%s * * ?'}\n%s", due.Format("5 4 15"), sideBySide(1, noop)))
	}
	n := s.serve()
	r.took("the first start-up with "+count(size)+" scheduled files", n.startUp, report.AtMost(2000))
	r.figure("idle CPU", n.idlePercent(), "% of a core", report.AtMost(0.5))
	if time.Now().After(due) {
		check(errors.New("the daemon started too slowly to be watched before the schedules fell due"))
	}
	s.sleep(time.Until(due))
	s.until(func() bool { return 100*s.count("runs") >= 99*size })
	r.took("from their falling due until 99% have a stored run", time.Since(due), report.AtMost(1000))
	s.until(func() bool { return s.count("runs") >= size })
	s.finish()
	expect("results", s.count(succeeded), size)
	n.stop(syscall.SIGTERM)
	r.took("a later start-up", s.serve().startUp, report.AtMost(2000))
}

// soak offers a steady rate of runs that use most kinds of job, so that its
// database stays within a known size.
func soak(r *rig) {
	const periods, runsASecond = 10, 200
	s := r.site()
	s.workflow("child", jobs(shape.Fan(2), noop))
	s.workflow("mix", `jobs:
  list: {uses: list, with: {n: 5}}
  each: {uses: noop, for_each: list}
  flaky: {uses: flaky, retry: {attempts: 3, backoff: 1ms}}
  child: {workflow: child, needs: [each, flaky]}
`)
	s.workflow("ticks", "schedule: {every: 1s}\n"+sideBySide(1, "run: echo tick"))
	n := s.serve()
	var memory []float64
	for period := range periods {
		var samples []float64
		for began := time.Now(); len(samples) == 0 || time.Since(began) < r.Soak/periods; {
			s.sleep(time.Second - timed(n.runs("mix", r.size(runsASecond))))
			samples = append(samples, n.residentMB())
		}
		memory = append(memory, report.Median(samples))
		r.figure(fmt.Sprintf("memory in tenth %d, up to run %s", period+1, count(s.count("runs"))), memory[period], "MB", noTarget)
	}
	// The first two tenths fill the caches.
	r.figure("the most after the third tenth", slices.Max(memory[3:])/memory[2], "× the third", report.AtMost(1.1))
}
