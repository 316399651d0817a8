package wide

import (
	"fmt"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
)

func largeFiles(r *rig) {
	for _, build := range []func(int) *shape.Graph{shape.Chain, shape.Fan} {
		var perJob []float64
		var peak float64
		for _, size := range []int{r.size(10_000), r.size(100_000)} {
			s, g := r.site(), build(size)
			file := s.workflow(g.Name, jobs(g, noop))
			elapsed := timed(func() { _, peak = s.cli("run", file, "--db", s.db) })
			expect("results", s.count(succeeded), len(g.Jobs))
			perJob = append(perJob, 1e6*elapsed.Seconds()/float64(size))
			r.figure("run of a "+g.Name+" of "+count(size), perJob[len(perJob)-1], "µs a job", noTarget)
		}
		r.figure("the larger against the smaller", perJob[1]/perJob[0], "× the time a job", report.AtMost(1.5))
		r.figure("the larger's peak memory", peak, "MB", report.AtMost(400))
	}
}

func manyFiles(r *rig) {
	s, size := r.site(), r.size(1000)
	validate := []string{"validate"}
	for i := range size {
		validate = append(validate, s.workflow(fmt.Sprint("w", i), jobs(shape.Layered(20, 4), fmt.Sprintf("run: ./step.sh %d, retry: 3, timeout: 5m", i))))
	}
	r.took("validate of "+count(size)+" files of 20 jobs", medians(func() { s.cli(validate...) })[0], noTarget)
	n := s.serve()
	r.took("the daemon's start-up with them", n.startUp, noTarget)
	r.figure("its memory", n.residentMB(), "MB", noTarget)
	n.start(fmt.Sprint("w", size-1), 1) // The last of them has loaded.
}

func statusAndValidate(r *rig) {
	for _, size := range []int{20, r.size(100_000)} {
		s := r.site()
		file := s.workflow("graph", jobs(shape.Layered(size, max(4, size/100)), noop))
		n := s.serve()
		n.runs("graph", 1)()
		for i, elapsed := range medians(
			func() { s.cli("validate", file) },
			func() { n.remote("status") },
			func() { n.remote("status", "1") },
			func() { s.cli("status", "1", "--db", s.db) },
		) {
			r.took([]string{"validate", "status", "status RUN", "status RUN --db"}[i]+", "+count(size)+" jobs", elapsed, noTarget)
		}
	}
}
