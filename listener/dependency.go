package listener

import "github.com/workflowd/workflowd/job"

// Verdict is what a [Dependency] listener makes of its job.
type Verdict uint8

// The verdicts. A listener gives one other than Wait exactly once.
const (
	// Wait means that there is nothing to do.
	Wait Verdict = iota
	// Fire triggers the job.
	Fire
	// Skip ends the job as skipped, since its rule cannot hold.
	Skip
	// UpstreamFailed ends the job as upstream_failed.
	UpstreamFailed
)

// Dependency is the listener of one downstream job in one run. It hears the
// recorded result of each upstream job once, counts them down, and then fires
// its job or, on a failure, removes itself. It holds nothing that the recorded
// results do not, so it is rebuilt by hearing them again, in any order.
//
// A failure gives the jobs below it their results at once, while their other
// upstream jobs may still run. So a listener also hears when each upstream job's
// whole branch has ended, and a job that cleans up waits for that.
type Dependency struct {
	rule job.Rule
	// waiting counts the upstream jobs without a result, and branches those that
	// have none or have a job above them that has none.
	waiting, branches int32

	succeeded bool // at least one upstream job succeeded
	other     bool // at least one did not
	bad       bool // at least one failed, or did not run because of a failure
	timedOut  bool // the run's timeout stopped a job above
	verdict   Verdict
}

// NewDependency returns the listener of a job that needs that many others.
func NewDependency(rule job.Rule, upstreams int32) Dependency {
	return Dependency{rule: rule, waiting: upstreams, branches: upstreams}
}

// JobWasExecuted takes the result of one upstream job.
func (d *Dependency) JobWasExecuted(upstream *job.Result) Verdict {
	status := upstream.Effective()
	d.waiting--
	d.succeeded = d.succeeded || status == job.Succeeded
	d.other = d.other || status != job.Succeeded
	d.bad = d.bad || status.Bad()
	return d.decideOnce()
}

// BranchEnded takes the news that an upstream job, whose result it has heard, has
// no unfinished job above it. TimedOut says that the run's timeout stopped that
// job or one above it.
func (d *Dependency) BranchEnded(timedOut bool) Verdict {
	d.branches--
	d.timedOut = d.timedOut || timedOut
	return d.decideOnce()
}

// AllAboveEnded reports whether every job above has a result, however far above.
func (d *Dependency) AllAboveEnded() bool { return d.branches == 0 }

// TimedOutAbove reports whether the run's timeout stopped a job above.
func (d *Dependency) TimedOutAbove() bool { return d.timedOut }

// Fired reports whether the verdict was [Fire].
func (d *Dependency) Fired() bool { return d.verdict == Fire }

func (d *Dependency) decideOnce() Verdict {
	if d.verdict != Wait {
		return Wait // The listener has removed itself.
	}
	d.verdict = d.decide()
	return d.verdict
}

func (d *Dependency) decide() Verdict {
	var holds bool
	switch d.rule {
	case job.AllDone, job.Always:
		holds = true
	case job.AnyFailed:
		holds = d.bad || d.timedOut
	case job.AnySucceeded:
		holds = d.succeeded
	case job.NoneFailed:
		if d.bad {
			return UpstreamFailed
		}
		holds = d.succeeded
	default:
		if d.bad {
			return UpstreamFailed
		}
		holds = !d.other
	}
	switch {
	case d.waiting > 0 || d.branches > 0 && d.rule.CleansUp():
		return Wait
	case holds:
		return Fire
	case d.bad:
		return UpstreamFailed
	}
	return Skip
}
