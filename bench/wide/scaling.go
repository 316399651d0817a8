package wide

import (
	"fmt"
	"time"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/bench/stores"
)

const wait50 = "uses: wait, with: {n: 50}"

// diamond is the shape of a small run.
var diamond = shape.Fan(2)

// cluster has no delay, so its no-op jobs show what nodes cost each other.
func cluster(r *rig) {
	waiting, quick, small := r.size(3200), r.size(50_000), r.size(5000)
	rates := func(nodes int) (ofWaiting, ofQuick, ofSmall float64) {
		s := r.siteOn(stores.Postgres)
		s.workflow("waiting", sideBySide(waiting, wait50))
		s.workflow("quick", sideBySide(quick, noop))
		s.workflow("small", jobs(diamond, noop))
		f := s.fleet(nodes, 0)
		defer f.stop()
		return f.measure("one run of "+count(waiting)+" jobs of 50 ms", waiting, f.runsOn(f.nodes, "waiting", 1)),
			f.measure("one run of "+count(quick)+" no-op jobs", quick, f.runsOn(f.nodes, "quick", 1)),
			f.measure(count(small)+" runs of four no-op jobs", small*len(diamond.Jobs), f.runsOn(f.nodes, "small", small))
	}
	waiting1, quick1, small1 := rates(1)
	waiting3, quick3, small3 := rates(3)
	r.against("three nodes against one, with jobs of 50 ms", waiting3, waiting1, report.AtLeast(2.7))
	r.against("with one run of no-op jobs", quick3, quick1, report.AtLeast(0.9))
	r.against("with many runs of no-op jobs", small3, small1, report.AtLeast(0.9))
}

// manyRuns gives each node the same amount of work, however many there are.
func manyRuns(r *rig) {
	rate := func(nodes, entrances int) float64 {
		s, runs := r.siteOn(stores.Postgres), nodes*r.size(500)
		s.workflow("small", jobs(diamond, wait50))
		f := s.fleet(nodes, distant)
		defer f.stop()
		f.runsOn(f.nodes, "small", nodes*r.size(16))() // This opens connections and prepares statements.
		what := fmt.Sprintf("%s runs of four 50 ms jobs, started through %d", count(runs), entrances)
		return f.measure(what, runs*len(diamond.Jobs), f.runsOn(f.nodes[:entrances], "small", runs))
	}
	alone := rate(1, 1)
	r.against("eight nodes against one, with all starts sent to one", rate(8, 1), alone, report.AtLeast(7))
	r.against("eight nodes against one, with the starts spread", rate(8, 8), alone, report.AtLeast(7))
}

func oneRun(r *rig) {
	var alone float64
	for _, nodes := range []int{1, 8} {
		s, size := r.siteOn(stores.Postgres), nodes*r.size(1000)
		s.workflow("wide", sideBySide(size, wait50))
		f := s.fleet(nodes, distant)
		if rate := f.measure("one run of "+count(size)+" jobs of 50 ms", size, f.runsOn(f.nodes, "wide", 1)); nodes == 1 {
			alone = rate
		} else {
			r.against("eight nodes against one", rate, alone, noTarget)
			r.figure("the jobs of the node that ran fewest", float64(nodes*f.shares("results", "node_id")[0])/float64(size), "× an even share", noTarget)
		}
		f.stop()
	}
}

func links(r *rig) {
	var alone time.Duration
	for _, nodes := range []int{1, 8} {
		s, size := r.siteOn(stores.Postgres), r.size(250)
		s.workflow("short", jobs(shape.Chain(5), noop))
		s.workflow("chain", jobs(shape.Chain(size+1), noop))
		f := s.fleet(nodes, distant)
		f.runsOn(f.nodes, "short", nodes)() // This opens connections and prepares statements.
		idle, _ := f.roundTripsOf(func() { s.sleep(calm) })

		var elapsed time.Duration
		all, busiest := f.roundTripsOf(func() { elapsed = timed(f.runsOn(f.nodes, "chain", 1)) })
		expect("results", s.count(succeeded+" AND workflow = 'chain'"), size+1)
		span := value[float64](s, "SELECT extract(epoch FROM max(finished_at) - min(finished_at))::float8 FROM results WHERE workflow = 'chain'")
		link := time.Duration(span*float64(time.Second)) / time.Duration(size)
		r.took(fmt.Sprintf("%d × 16 workers, a link of a chain of %s", nodes, count(size)), link, noTarget)
		// A twentieth is allowed for the start and the end of the run.
		r.figure("round trips of all nodes, less those when idle", (all-idle*elapsed.Seconds()/calm.Seconds())/float64(size), "a link", report.AtMost(1.05))
		r.figure("round trips of the busiest connection", busiest/float64(size), "a link", noTarget)
		if nodes == 1 {
			alone = link
		} else {
			r.figure("eight nodes against one", link.Seconds()/alone.Seconds(), "× the time", report.AtMost(1.15))
		}
		f.stop()
	}
}
