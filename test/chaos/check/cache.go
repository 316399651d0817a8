package check

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/workflowd/workflowd/test/chaos/model"
)

// success is a call whose outcome was committed as its job's result.
type success struct {
	*call
	run *run
	attempt
}

// successes returns those of a job in all the runs of a workflow that have one lane.
func (c *checker) successes(like *run, name string) (all []success) {
	for _, r := range c.byWorkflow[like.workflow.Name] {
		for _, k := range r.calls[name] {
			if a := r.attempts[name][k.Attempt]; r.lane == like.lane && a.status == succeeded && k.end.Verdict == model.Succeed {
				all = append(all, success{k, r, a})
			}
		}
	}
	return all
}

// committedBy returns when the run went on from a success. Until then the outcome may have been on its way to the run's owner.
func (s success) committedBy() instant {
	in := s.run.rounds[max(s.run.roundOf(s.call), 0)]
	at := in.finished
	for name, row := range in.results {
		if row.started >= s.finished && slices.Contains(s.run.spec(name).Needs, s.Job) {
			at = min(at, row.started)
		}
	}
	return at
}

// checkReuse returns the end of the call that made a result for which no body ran.
func (t *trial) checkReuse(name string) model.Entry {
	t.Seen["results that were reused"]++
	row := t.results[name]
	for _, s := range t.successes(t.run, name) {
		otherInput := func(need string) bool { return !sameJSON(string(s.Inputs[need]), t.results[need].output) }
		if sameJSON(string(s.end.Output), row.output) && !slices.ContainsFunc(t.run.spec(name).Needs, otherInput) {
			return s.end
		}
	}
	t.broke(Reuses, "%s reused %.60s, which no success with its inputs gave", name, row.output)
	return model.Entry{Output: json.RawMessage(row.output)}
}

// checkCacheMisses finds the calls that should have reused a result.
func (c *checker) checkCacheMisses() {
	for _, r := range c.runsInOrder() {
		for name, calls := range r.calls {
			if r.spec(name).Cache == nil {
				continue
			}
			for _, k := range calls {
				// A retry that names a job passes the cache by, and a success that was told to stop is not stored.
				reusable := func(s success) bool {
					stopped := slices.ContainsFunc(c.Faults, func(f model.Fault) bool { return c.struck(f, s.daemon, s.started, s.finished) })
					return !stopped && !s.run.mayBeCancelled() && s.committedBy() < r.attempts[name][k.Attempt].started &&
						maps.EqualFunc(s.Inputs, k.Inputs, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
				}
				if r.roundOf(k) == 0 && !k.stale && k.Inputs != nil && slices.ContainsFunc(c.successes(r, name), reusable) {
					c.broke(Reuses, "%v ran, though the job had succeeded with the same inputs", k)
				}
			}
		}
	}
}
