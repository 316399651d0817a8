package wide

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/workflowd/workflowd/bench/engines"
	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/internal/testdb/pgproxy"
)

// distant is the round trip to a server that is not next to its nodes.
const distant = 5 * time.Millisecond

// fleet is the nodes of a site on PostgreSQL, with 16 workers each unless their flags say otherwise.
type fleet struct {
	*site
	nodes []*node
}

// through returns the site as a process sees it from behind a proxy of its own.
func (s *site) through(roundTrip time.Duration) *site {
	far := *s
	far.proxy = must(pgproxy.Start(s.db, roundTrip))
	s.cleanups = append(s.cleanups, far.proxy.Close)
	far.db = far.proxy.URL()
	return &far
}

// fleet starts nodes. With no round trip they use the server's socket, and no proxy.
func (s *site) fleet(nodes int, roundTrip time.Duration, flags ...string) *fleet {
	f := &fleet{site: s}
	f.add(nodes, roundTrip, flags...)
	return f
}

func (f *fleet) add(nodes int, roundTrip time.Duration, flags ...string) {
	for range nodes {
		s := f.site
		if roundTrip > 0 {
			s = s.through(roundTrip)
		}
		f.nodes = append(f.nodes, s.serve(append([]string{"--workers", "16"}, flags...)...))
	}
}

// stop may be deferred: it does not mind that a node has ended already.
func (f *fleet) stop() {
	for _, n := range f.nodes {
		n.stopped.Store(true)
		_ = n.process.Process.Kill()
		<-n.exited
	}
}

// startOn starts runs through some nodes in turn.
func startOn(nodes []*node, workflow string, runs int) {
	check(engines.Spread(runs, min(runs, clients), func(i int) error {
		return nodes[i%len(nodes)].call(http.MethodPost, "/api/v1/workflows/"+workflow+"/runs", io.Discard)
	}))
}

// runsOn is like [node.runs], but looks for the end seldom, since looking adds to
// the server's CPU time.
func (f *fleet) runsOn(nodes []*node, workflow string, runs int) func() {
	return func() {
		for startOn(nodes, workflow, runs); f.exists(unfinished); {
			f.sleep(25 * time.Millisecond)
		}
		f.finish()
	}
}

// measure prints the rate of some jobs and their cost to the server, and returns the rate.
func (f *fleet) measure(what string, jobs int, work func()) float64 {
	before := f.count(succeeded)
	cpuBefore, loggedBefore := f.postgresUsage()
	rate := perSecond(jobs, timed(work))
	cpu, logged := f.postgresUsage()
	expect("results", f.count(succeeded)-before, jobs)
	f.figure(fmt.Sprintf("%d × 16 workers, %s", len(f.nodes), what), rate, "jobs/s", noTarget)
	f.figure("PostgreSQL's CPU time", 1e6*(cpu-cpuBefore).Seconds()/float64(jobs), "µs a job", noTarget)
	f.figure("PostgreSQL's log", (logged-loggedBefore)/float64(jobs), "bytes a job", noTarget)
	return rate
}

// roundTrips has a count for each connection of each node.
type roundTrips map[connection]int

type connection struct{ node, number int }

func (f *fleet) roundTrips() roundTrips {
	all := roundTrips{}
	for i, n := range f.nodes {
		for number, trips := range n.proxy.RoundTrips() {
			all[connection{i, number}] = trips
		}
	}
	return all
}

// roundTripsOf returns the round trips of all connections during some work, and those of the busiest.
func (f *fleet) roundTripsOf(work func()) (all, busiest float64) {
	before := f.roundTrips()
	work()
	for c, trips := range f.roundTrips() {
		all, busiest = all+float64(trips-before[c]), max(busiest, float64(trips-before[c]))
	}
	return all, busiest
}

// shares counts rows by a column that names a node. There is a count for each
// node that is present, the least first.
func (f *fleet) shares(rows, column string) (counts []int) {
	found := must(f.sql.QueryContext(f.ctx, fmt.Sprintf(`SELECT coalesce(c.n, 0) FROM nodes
		LEFT JOIN (SELECT %s AS id, count(*) AS n FROM %s GROUP BY 1) c USING (id) WHERE left_at IS NULL`, column, rows)))
	defer found.Close()
	for found.Next() {
		var n int
		check(found.Scan(&n))
		counts = append(counts, n)
	}
	check(found.Err())
	expect("nodes present", len(counts), len(f.nodes))
	slices.Sort(counts)
	return counts
}

// against prints one rate as a multiple of another.
func (r *rig) against(what string, rate, base float64, target report.Target) {
	r.figure(what, rate/base, "× the speed", target)
}
