package place

import (
	"time"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/engine/internal/worker"
	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
)

// A worker whose job is shorter than a commit would spend most of its time waiting for the
// next claim. So jobs whose code has been that quick are claimed ahead, and each starts as soon
// as a worker is free. One that does not get a worker soon is given back, at no cost in attempts.
const (
	// Code is quick once it has succeeded quickStreak times in a row, each within quickJob.
	quickJob    = time.Millisecond
	quickStreak = 32
	// Each quick job that ends in a transaction lets it claim aheadOfEach more, up to mostAhead.
	aheadOfEach = 3
	mostAhead   = 128
)

// pace is what the node knows of its quick jobs. It is forgotten at each tick.
type pace struct {
	streaks map[cluster.Code]int
	// ended counts those that ended in the transaction endedIn.
	ended   int
	endedIn int64
}

func (p *Placer) notePace(r *worker.Report) {
	s, ex := &p.pace, r.Execution
	code := cluster.CodeName(ex.Workflow, ex.Spec)
	if r.Ending != work.Succeeded || r.FinishedAt.Sub(r.StartedAt) > quickJob {
		delete(s.streaks, code)
		return
	}
	if s.endedIn != p.with.Turn.Serial {
		s.ended, s.endedIn = 0, p.with.Turn.Serial
	}
	if s.ended++; p.queue.Waiting() > 0 {
		s.streaks[code]++
	}
}

// claimAhead follows the claims for the free workers.
func (p *Placer) claimAhead() {
	if s := &p.pace; s.endedIn == p.with.Turn.Serial {
		extra := min(aheadOfEach*s.ended, mostAhead)
		p.claimEach(true, func(now time.Time) (*ticket, dispatch.Needs) { return p.queue.PopBeyond(now, extra, p.mayStandBy) })
	}
}

// mayStandBy is true only of a job that loses nothing by a claim which comes to nothing, and holds nothing that others wait for.
func (p *Placer) mayStandBy(t *ticket, needs dispatch.Needs) bool {
	v := t.Job
	return v != nil && v.Task() == nil && !v.Run.Opening && needs == dispatch.Needs{Tenant: needs.Tenant, Labels: needs.Labels} &&
		v.Spec.IsGo() && !v.Spec.Isolate && !v.Spec.NoRecover && v.Spec.Cache == nil &&
		p.pace.streaks[cluster.CodeName(v.Run.Workflow, v.Spec)] >= quickStreak && !p.mayCrash(v)
}
