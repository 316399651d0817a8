package wide

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/shape"
)

// bystander is a daemon on which another tenant runs a small workflow again and again.
type bystander struct {
	*node
	// stall is the target for its longest run.
	stall report.Target
	// alone is its median with nothing beside it, in milliseconds.
	alone float64
}

// withBystander starts a daemon, behind a proxy if there is a round trip.
func (s *site) withBystander(roundTrip time.Duration, flags ...string) *bystander {
	s.workflow("bystander", "tenant: bystander\n"+jobs(shape.Chain(2), noop))
	if roundTrip > 0 {
		s = s.through(roundTrip)
	}
	b := &bystander{node: s.serve(flags...), stall: report.AtMost(100 + 20*1e3*roundTrip.Seconds())}
	b.alone = b.beside("nothing", func() { s.sleep(time.Second) })
	return b
}

// beside does some work, prints how the bystander fared meanwhile, and returns its
// median in milliseconds. Work that outlasts the patience ends the scenario.
func (b *bystander) beside(what string, work func()) (median float64) {
	defer time.AfterFunc(b.Patience, func() { b.abort(fmt.Errorf("gave up on %s after %s", what, b.Patience)) }).Stop()
	watching, stop := context.WithCancel(b.ctx)
	var times []float64
	var loop errgroup.Group
	loop.Go(func() (err error) {
		for ; err == nil && (len(times) == 0 || watching.Err() == nil); time.Sleep(10 * time.Millisecond) {
			times = append(times, 1e3*timed(func() { err = b.runToEnd(b.ctx, "bystander") }).Seconds())
		}
		if err != nil {
			b.abort(fmt.Errorf("the bystander, beside %s: %w", what, err))
		}
		return err
	})
	began := time.Now()
	// Deferred, so that a scenario which gives up still says how long the stall had lasted.
	defer func() {
		elapsed := time.Since(began)
		stop()
		err := loop.Wait()
		median = report.Median(times)
		b.figure(fmt.Sprintf("beside %s (%.1f s): the bystander's median of %d", what, elapsed.Seconds(), len(times)), median, "ms", noTarget)
		b.figure("its longest run", slices.Max(times), "ms", b.stall)
		check(err)
	}()
	work()
	return median
}

// await polls seldom, since its queries compete with the bystander.
func (b *bystander) await(done func() bool) {
	for !done() {
		b.sleep(50 * time.Millisecond)
	}
}

// begin starts a workflow's only run, and returns its id.
func (b *bystander) begin(workflow string) string {
	b.start(workflow, 1)
	return value[string](b.site, fmt.Sprintf("SELECT min(id) FROM runs WHERE workflow = '%s'", workflow))
}

// ends waits for a run's end, which must be with this status.
func (b *bystander) ends(run, status string) {
	b.await(func() bool { return !b.exists(unfinished + " AND id = " + run) })
	if got := value[string](b.site, "SELECT status || ' ' || coalesce(error, '') FROM runs WHERE id = "+run); !b.exists("runs WHERE status = '" + status + "' AND id = " + run) {
		check(fmt.Errorf("run %s should have %s, but: %s", run, status, got))
	}
}

// completes returns what runs a workflow once, to success.
func (b *bystander) completes(workflow string) func() {
	return func() { b.ends(b.begin(workflow), "succeeded") }
}
