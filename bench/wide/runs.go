package wide

import (
	"strconv"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/store"
)

func cancelAndRetry(r *rig) {
	s, size := r.site(), r.size(100_000)
	s.workflow("held", sideBySide(size, "uses: hold"))
	n := s.serve()
	n.start("held", 1)
	s.until(func() bool { return s.exists("runs WHERE status = 'running'") })
	r.took("cancel of "+count(size)+" jobs, to the run's end", timed(func() { n.remote("cancel", "1"); s.settle() }), noTarget)
	expect("cancelled jobs", s.count("results WHERE status = 'cancelled'"), size)
	s.write("released", "")
	began, cpu := time.Now(), n.cpu()
	r.took("retry, to its answer", timed(func() { n.remote("retry", "1") }), noTarget)
	s.finish()
	r.took("retry, to the run's end", time.Since(began), noTarget)
	r.figure("the daemon's CPU time for that", 1e6*(n.cpu()-cpu).Seconds()/float64(size), "µs a job", noTarget)
	expect("results", s.count(succeeded), size)
}

func starts(r *rig) {
	s, runs := r.site(), r.size(50_000)
	s.workflow("one", sideBySide(1, noop))
	n := s.serve()
	elapsed := timed(func() { n.start("one", runs) })
	s.finish()
	expect("results", s.count(succeeded), runs)
	r.figure(count(runs)+" starts of a one-job workflow", perSecond(runs, elapsed), "starts/s", report.AtLeast(5000))
}

func queued(r *rig) {
	s, runs := r.site(), r.size(100_000)
	s.workflow("held", jobs(shape.Chain(10), "uses: hold"))
	n := s.serve("--workers", "1")
	n.start("held", 1+runs/10)
	before := n.residentMB()
	n.start("held", runs-runs/10)
	expect("queued runs", s.count("runs WHERE status = 'queued'"), runs)
	r.figure("memory with "+count(runs/10)+" queued runs", before, "MB", noTarget)
	r.figure("memory with "+count(runs), n.residentMB(), "MB", noTarget)
}

func tenants(r *rig) {
	const probes, jobLength = 20, 100 * time.Millisecond
	s, size := r.site(), max(2000, r.size(100_000))
	s.workflow("many", "tenant: large\n"+sideBySide(size, "uses: wait, with: {n: 100}"))
	s.workflow("one", "tenant: small\n"+sideBySide(1, noop))
	n := s.serve("--workers", "16")
	n.start("many", 1)
	s.until(func() bool { return s.exists(succeeded) })
	var longest time.Duration
	for probe := range probes {
		s.sleep(jobLength * time.Duration(probe) / probes) // Each arrives at another point of the others' jobs.
		asked := time.Now()
		n.start("one", 1)
		s.until(func() bool { return s.count("runs WHERE workflow = 'one' AND status = 'succeeded'") > probe })
		longest = max(longest, value[store.Time](s, "SELECT max(started_at) FROM results WHERE run_id > 1").Std().Sub(asked))
	}
	expect("the large tenant's runs still going", s.count("runs WHERE status = 'running'"), 1)
	// One job's length frees a slot, and a tenth more is allowed for the request and the commits.
	r.took("the longest of 20 waits behind "+count(size)+" jobs of 100 ms", longest, report.AtMost(110))
}

func signals(r *rig) {
	s, runs := r.site(), r.size(10_000)
	s.workflow("waits", sideBySide(1, "signal: go"))
	s.workflow("one", sideBySide(1, noop))
	n := s.serve("--workers", "1")
	n.start("waits", runs)
	// This never ends if a waiting run has the only worker.
	n.remote("start", "one", "--wait")
	expect("waiting runs", s.count("runs WHERE status = 'running'"), runs)
	r.figure("CPU with "+count(runs)+" waiting runs", n.idlePercent(), "% of a core", report.AtMost(1))
	r.figure("memory", n.residentMB(), "MB", noTarget)
}

func restart(r *rig) {
	s, runs := r.site(), r.size(10_000)
	s.workflow("held", "jobs:\n  first: {uses: noop}\n  held: {uses: hold, needs: first}\n  last: {uses: noop, needs: held}\n")
	// With a worker for each, every run is in the middle of a job.
	n := s.serve("--workers", strconv.Itoa(runs))
	n.start("held", runs)
	s.until(func() bool { return s.count(succeeded) == runs })
	n.stop(syscall.SIGKILL)
	s.write("released", "")
	launched := time.Now()
	s.serve()
	s.finish()
	all := time.Since(launched)
	expect("results", s.count(succeeded), 3*runs)
	first := value[store.Time](s, "SELECT min(started_at) FROM results WHERE job = 'held'").Std()
	r.took("to the first job, after kill -9 with "+count(runs)+" running runs", first.Sub(launched), report.AtMost(1000))
	r.took("to the end of them all", all, noTarget)
}
