package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/job"
)

const (
	fewWorkers = 4
	// Of a burst's items, the first quickItems take no time.
	burstItems, quickItems = 400, 200
)

// burst is a run whose code has been quick, once the first of its other items have taken every worker.
type burst struct {
	*rig
	// begun counts the calls of those other items.
	begun atomic.Int64
	calls calls
}

func inBurst(t *testing.T, rest job.Func, change func(*job.Workflow), test func(*testing.T, *burst)) {
	inFakeTime(t, "2027-01-01T00:00:00Z", func(t *testing.T, options engine.Options) {
		b := &burst{}
		item := func(ctx context.Context) (json.RawMessage, error) {
			var index int
			if _, err := fmt.Sscanf(job.InfoFrom(ctx).Job, "each[%d]", &index); err != nil || index < quickItems {
				return nil, err
			}
			b.begun.Add(1)
			return b.calls.wrap(rest)(ctx)
		}
		w := flow("w", step("list", emit("["+strings.Repeat("0,", burstItems-1)+"0]")), step("each<-list", item, forEach("list")))
		if options.Config.Workers = fewWorkers; change != nil {
			change(w)
		}
		b.rig = startRig(t, options, w)
		b.start("w")
		pass(0)
		equal(t, "the calls at once", b.begun.Load(), fewWorkers)
		test(t, b)
	})
}

func taking(d time.Duration, then job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		select {
		case <-time.After(d):
			return then(ctx)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *burst) claimed() int {
	return column[int](b.rig, "SELECT count(*) FROM unfinished_jobs WHERE state = 'running' AND job <> 'each'")[0]
}

func (b *burst) wantStandbys() {
	b.t.Helper()
	if claimed := b.claimed(); claimed <= fewWorkers {
		b.t.Fatalf("%d jobs are claimed, so none is ahead", claimed)
	}
}

func (b *burst) attempts() []int {
	return column[int](b.rig, "SELECT sum(attempts) FROM results WHERE job LIKE 'each[%'")
}

func TestJobsThatAreClaimedAheadAndGetNoWorkerAreGivenBack(t *testing.T) {
	wide := func(w *job.Workflow) { w.Jobs[1].MaxParallel = burstItems }
	inBurst(t, taking(time.Second, succeed), wide, func(t *testing.T, b *burst) {
		b.wantStandbys()
		equal(t, "the busy workers", b.stats().BusyWorkers, fewWorkers)
		pass(25 * time.Millisecond)
		equal(t, "the claimed jobs", b.claimed(), fewWorkers)
		pass(time.Second)
		equal(t, "the calls after one round", b.begun.Load(), 2*fewWorkers)
		for index := quickItems; index < quickItems+2*fewWorkers; index++ {
			equal(t, fmt.Sprint("the calls of item ", index), len(b.calls.of(fmt.Sprintf("each[%d]", index))), 1)
		}
		equal(t, "the claimed jobs once the code has been slow", b.claimed(), fewWorkers)
		b.finish(1, job.Succeeded, "")
		equal(t, "the attempts", b.attempts(), []int{burstItems})
	})
}

func TestNoJobThatWasClaimedAheadBeginsAfterAFailure(t *testing.T) {
	stop := func(w *job.Workflow) { w.StopOnFailure = true }
	inBurst(t, taking(time.Millisecond, fail), stop, func(t *testing.T, b *burst) {
		b.wantStandbys()
		b.finish(1, job.Failed, "")
		equal(t, "the calls", b.begun.Load(), fewWorkers)
		equal(t, "the attempts", b.attempts(), []int{quickItems + fewWorkers})
	})
}

func TestACancelledJobThatWasClaimedAheadHasHadNoAttempt(t *testing.T) {
	inBurst(t, taking(time.Second, succeed), nil, func(t *testing.T, b *burst) {
		b.wantStandbys()
		b.cancel(1)
		b.finish(1, job.Cancelled, "")
		equal(t, "the attempts", b.attempts(), []int{quickItems + fewWorkers})
	})
}

func TestAJobThatCannotBeRecoveredIsNeverClaimedAhead(t *testing.T) {
	once := func(w *job.Workflow) { w.Jobs[1].NoRecover = true }
	inBurst(t, taking(time.Second, succeed), once, func(t *testing.T, b *burst) {
		equal(t, "the claimed jobs", b.claimed(), fewWorkers)
	})
}

func TestNoRunIsBegunByAClaimAhead(t *testing.T) {
	inFakeTime(t, "2027-01-01T00:00:00Z", func(t *testing.T, options engine.Options) {
		options.Config.Workers = fewWorkers
		gate := newLatch()
		w := flow("w", step("a", func(ctx context.Context) (json.RawMessage, error) {
			if id := job.InfoFrom(ctx).RunID; id <= fewWorkers {
				return gate.body(ctx)
			} else if id <= quickItems {
				return nil, nil
			}
			return taking(time.Second, succeed)(ctx)
		}))
		r := startRig(t, options, w)
		for range burstItems {
			r.start("w")
		}
		gate.open()
		pass(0)
		equal(t, "the running runs", r.stats().RunningRuns, fewWorkers)
	})
}
