package listener

import "github.com/workflowd/workflowd/job"

// Verdict is what a [Dependency] listener makes of its job.
type Verdict int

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
type Dependency struct {
	rule      job.Rule
	waiting   int32
	succeeded bool // at least one upstream job succeeded
	other     bool // at least one did not
	bad       bool // at least one failed, or did not run because of a failure
	removed   bool
}

// NewDependency returns the listener of a job that needs that many others.
func NewDependency(rule job.Rule, upstreams int32) Dependency {
	return Dependency{rule: rule, waiting: upstreams}
}

// JobWasExecuted takes the result of one upstream job.
func (d *Dependency) JobWasExecuted(upstream *job.Result) Verdict {
	if d.removed {
		return Wait
	}
	status := upstream.Effective()
	d.waiting--
	d.succeeded = d.succeeded || status == job.Succeeded
	d.other = d.other || status != job.Succeeded
	d.bad = d.bad || status.Bad()

	verdict := d.decide()
	d.removed = verdict != Wait
	return verdict
}

func (d *Dependency) decide() Verdict {
	var holds bool
	switch d.rule {
	case job.AllDone, job.Always:
		holds = true
	case job.AnyFailed:
		holds = d.bad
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
	case d.waiting > 0:
		return Wait
	case holds:
		return Fire
	case d.bad:
		return UpstreamFailed
	}
	return Skip
}
