package wide

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
	"github.com/workflowd/workflowd/bench/stores"
)

// gated is a workflow whose runs wait for a signal, with 50 jobs still to come.
var gated = strings.Replace(jobs(shape.Chain(51), wait50), wait50, "signal: go", 1)

const running = "runs WHERE status = 'running'"

// bystanders watches two processes that can run none of the others' jobs.
func bystanders(r *rig) {
	s := r.siteOn(stores.Postgres)
	s.workflow("gated", gated)
	s.workflow("small", jobs(shape.Fan(18), "uses: wait, with: {n: 1}"))
	// With 16 workers each, they could not keep up.
	f := s.fleet(2, distant, "--workers", "256")

	bare := *s
	bare.dir, bare.env = must(os.MkdirTemp(s.dir, "bare")), []string{"BENCH_NO_JOBS=1"}
	daemon := bare.through(distant).serve("--workers", "16")
	far := bare.through(distant)
	single := far.launch("run", far.workflow("single", sideBySide(1, "signal: go")), "--db", far.db, "--listen", "127.0.0.1:0")
	s.until(func() bool { return s.exists(running) })
	watched, names := []*node{single, daemon}, []string{"a `run` process", "a daemon without their code"}

	var memory, cpu [2][]float64
	var started int
	for _, times := range []int{1, 10} {
		waiting, rate := times*r.size(500), times*r.size(20)
		startOn(f.nodes, "gated", waiting-started)
		started = waiting
		s.until(func() bool { return s.count(running) == waiting+1 })
		s.sleep(calm)
		before := []time.Duration{single.cpu(), daemon.cpu()}
		elapsed := timed(func() { f.offer("small", rate, 5*time.Second) })
		for i, n := range watched {
			memory[i], cpu[i] = append(memory[i], n.residentMB()), append(cpu[i], 100*(n.cpu()-before[i]).Seconds()/elapsed.Seconds())
			r.figure(fmt.Sprintf("%s, beside %s waiting runs and %s new ones of 20 jobs a second", names[i], count(waiting), count(rate)), memory[i][len(memory[i])-1], "MB", noTarget)
			r.figure("its CPU", cpu[i][len(cpu[i])-1], "% of a core", noTarget)
		}
		owned := s.count(fmt.Sprintf("%s AND owner_id IN (SELECT id FROM nodes WHERE pid = %d)", running, daemon.process.Process.Pid))
		r.figure("the runs that this daemon owns", float64(owned), "runs", noTarget)
	}
	for i, name := range names {
		r.figure(name+", beside ten times as much", memory[i][1]/memory[i][0], "× the memory", report.AtMost(1.2))
		r.figure("its CPU", cpu[i][1]/cpu[i][0], "× the time", report.AtMost(1.5))
	}
}

// offer starts runs at a steady rate, and waits for them to succeed.
func (f *fleet) offer(workflow string, runsASecond int, length time.Duration) {
	const step = 250 * time.Millisecond
	ended := "runs WHERE status = 'succeeded' AND workflow = '" + workflow + "'"
	want, batch := f.count(ended), max(1, runsASecond/int(time.Second/step))
	for range length / step {
		f.sleep(step - timed(func() { startOn(f.nodes, workflow, batch) }))
		want += batch
	}
	f.until(func() bool { return f.count(ended) == want })
}

func evening(r *rig) {
	s, runs := r.siteOn(stores.Postgres), max(100, r.size(2000))
	s.workflow("gated", "jobs:\n  first: {uses: noop}\n  gate: {signal: go, needs: first}\n")
	f := s.fleet(1, distant)
	startOn(f.nodes, "gated", runs)
	s.until(func() bool { return s.count(succeeded) == runs })
	owned := s.count(running + " AND owner_id IS NOT NULL")
	r.figure("of "+count(runs)+" waiting runs on one node, those with an owner", 100*float64(owned)/float64(runs), "%", report.AtLeast(100))
	if owned == 0 {
		return
	}
	f.add(3, distant)
	f.awaitEven("three nodes have joined", runs)
	f.nodes[0].stop(syscall.SIGTERM)
	f.nodes = f.nodes[1:]
	f.awaitEven("the first has left", runs)
}

// awaitEven waits until every run has an owner, and each node is within a quarter of an even share.
func (f *fleet) awaitEven(after string, runs int) {
	const tolerance, patience = 0.25, 2 * failOver
	even := float64(runs) / float64(len(f.nodes))
	var least, most float64
	began := time.Now()
	for ; time.Since(began) < patience; f.sleep(50 * time.Millisecond) {
		shares, owned := f.shares(running, "owner_id"), 0
		for _, share := range shares {
			owned += share
		}
		if least, most = float64(shares[0])/even, float64(shares[len(shares)-1])/even; owned == runs && least >= 1-tolerance && most <= 1+tolerance {
			break
		}
	}
	f.took("after "+after+", until the shares are even or "+patience.String()+" have passed", time.Since(began), report.AtMost(float64(failOver.Milliseconds())))
	f.figure("the least that a node then owns", least, "× an even share", report.AtLeast(1-tolerance))
	f.figure("the most", most, "× an even share", report.AtMost(1+tolerance))
}
