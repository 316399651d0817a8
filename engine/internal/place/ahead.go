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

// quickness is what the node knows of its quick jobs. It is forgotten at each tick.
type quickness struct {
	streaks map[cluster.Code]int
	// ended counts those that ended in the transaction endedIn.
	ended   int
	endedIn int64
}

func (p *Placer) noteQuickness(r *worker.Report) {
	s, ex := &p.quickness, r.Execution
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

// claimAhead follows the claims for the free workers. Offers compete only for those, so it must not keep them full.
func (p *Placer) claimAhead() {
	if s := &p.quickness; s.endedIn == p.with.Turn.Serial && !p.market.stale && len(p.market.lots) == 0 {
		extra := min(aheadOfEach*s.ended, mostAhead)
		p.claimEach(true, func(now time.Time) (*ticket, dispatch.Needs) { return p.queue.PopBeyond(now, extra, p.mayStandBy) })
	}
}

// mayStandBy is true of a quick job that needs only a worker and a slot of its tenant, and that runs in this process.
func (p *Placer) mayStandBy(t *ticket, needs dispatch.Needs) bool {
	v := t.Job
	return v != nil && v.MayBeClaimedInVain() && needs == dispatch.Needs{Tenant: needs.Tenant, Labels: needs.Labels} &&
		v.Spec.IsGo() && !v.Spec.Isolate && v.Spec.Cache == nil &&
		p.quickness.streaks[cluster.CodeName(v.Run.Workflow, v.Spec)] >= quickStreak && !p.mayCrash(v)
}
