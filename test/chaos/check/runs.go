package check

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/test/chaos/model"
)

// trial is one round of one run, under examination.
type trial struct {
	*checker
	*round
	run    *run
	number int
	// before is the round before, which for the first has no results.
	before *round
}

func (c *checker) checkRun(r *run) {
	c.Seen["runs"]++
	if r.workflow.Name == model.Steered && r.order != nil && r.finished != 0 {
		c.checkSteered(r)
		return
	}
	if len(r.rounds) == 0 || r.status != r.rounds[len(r.rounds)-1].status {
		c.broke(OneResult, "%v is still %s", r, r.status)
		return
	}
	if !maps.Equal(r.results, r.rounds[len(r.rounds)-1].results) {
		c.broke(OneResult, "%v: its results changed after it had ended", r)
	}
	before := &round{}
	for number, ending := range r.rounds {
		t := &trial{c, ending, r, number, before}
		if t.complete() {
			t.checkOutcome()
			for name := range r.workflow.Jobs {
				t.checkJob(name)
			}
		}
		before = ending
	}
	c.Seen["retries of runs"] += len(r.rounds) - 1
	c.checkCalls(r)
	c.checkChildren(r)
}

func (t *trial) broke(p Promise, format string, args ...any) {
	t.checker.broke(p, "%v, round %d: %s", t.run, t.number, fmt.Sprintf(format, args...))
}

func (t *trial) complete() bool {
	complete := true
	for name := range t.run.workflow.Jobs {
		if _, has := t.results[name]; !has {
			t.broke(OneResult, "%s has no result", name)
			complete = false
		}
	}
	for name, row := range t.results {
		if t.run.spec(name) == nil {
			t.broke(OneResult, "%s has a result, but is no job", name)
			complete = false
		} else if !row.read || (row.cause == "") != (row.status == succeeded) {
			t.broke(OneResult, "%s is unread, or its error does not suit its status: %+v", name, row)
		}
	}
	return complete
}

// effective is the status that other jobs and the outcome go by.
func (r *run) effective(in *round, name string) string {
	spec := r.spec(name)
	tolerated := spec.AllowFailure || spec.MinSucceeded > 0 && strings.Contains(name, "[")
	if status := in.results[name].status; status != failed || !tolerated {
		return status
	}
	return succeeded
}

func (t *trial) any(status string) bool {
	for name := range t.results {
		if t.run.effective(t.round, name) == status {
			return true
		}
	}
	return false
}

func (t *trial) timedOut() bool {
	return t.run.workflow.Timeout > 0 && strings.HasPrefix(t.cause, "the run timed out")
}

// mayHaveHalted reports whether the round had a reason to cancel jobs.
func (t *trial) mayHaveHalted() bool {
	return t.timedOut() || t.run.workflow.OnFailure == "stop" && t.any(failed) || t.run.mayBeCancelled()
}

func (r *run) mayBeCancelled() bool {
	if p := r.parent; p != nil {
		return p.mayBeCancelled() || p.workflow.OnFailure == "stop" || p.workflow.Timeout > 0 || p.spec(r.parentJob).Timeout > 0
	}
	return r.cancelsAsked() > 0 || r.dismissed || r.workflow.Schedule.Overlap == "replace" ||
		r.workflow.Concurrency.WhenFull == "replace" || r.foundNoRoom()
}

// foundNoRoom reports whether its concurrency limit may have cancelled it as it came.
func (r *run) foundNoRoom() bool {
	return r.workflow.Concurrency.WhenFull == "skip" && len(r.rounds) > 0 && !(&trial{round: r.rounds[0], run: r}).ranAnything()
}

func (r *run) cancelsAsked() int {
	switch {
	case r.parent != nil:
		return r.parent.cancelsAsked()
	case r.order != nil:
		return r.order.Cancels.Asked
	}
	return 0
}

func (t *trial) checkOutcome() {
	t.Seen["runs that ended: "+t.status]++
	want := []string{succeeded}
	switch {
	case t.any(failed) || t.timedOut():
		want = []string{failed}
	case t.any(cancelled):
		want = []string{cancelled}
	case t.run.mayBeCancelled():
		want = append(want, cancelled)
	}
	if !slices.Contains(want, t.status) {
		t.broke(RightOutcome, "it ended %s (%s), not %v", t.status, t.cause, want)
	}
}

// redone reports whether a job's result is made in this round, and not kept.
func (t *trial) redone(name string) bool {
	was := t.run.effective(t.before, name)
	return t.afresh(name) || was != succeeded && was != skipped
}

// afresh reports whether a retry named the job, it undoes or was undone, or one above it is redone.
func (t *trial) afresh(name string) bool {
	spec := t.run.spec(name)
	return t.number == 0 || t.run.order != nil && t.run.order.From == name || len(spec.Undoes) > 0 || t.run.undone(name, t.number-1) ||
		slices.ContainsFunc(spec.Needs, t.redone)
}

// kept checks a result that a retry had to leave alone.
func (t *trial) kept(name string) {
	t.Seen["results kept by a retry"]++
	if t.results[name] != t.before.results[name] {
		t.broke(RunsOnce, "a retry had to keep %s as %+v, but it is %+v", name, t.before.results[name], t.results[name])
	}
}

// otherwise is the contract's table of rules. It returns "" if the job runs.
func otherwise(rule string, upstream []string) string {
	count := map[string]int{}
	for _, status := range upstream {
		count[status]++
	}
	bad, good := count[failed]+count[upstreamFailed], count[succeeded]
	runs := map[string]bool{
		"":              good == len(upstream),
		"none_failed":   bad == 0 && good > 0,
		"any_succeeded": good > 0,
		"any_failed":    bad > 0,
		"all_done":      true,
		"always":        true,
	}
	switch {
	case runs[rule]:
		return ""
	case bad > 0:
		return upstreamFailed
	}
	return skipped
}

func (t *trial) checkJob(name string) {
	if !t.redone(name) {
		t.kept(name)
		return
	}
	spec, row := t.run.spec(name), t.results[name]
	if len(spec.Undoes) > 0 {
		t.checkUndoing(name)
		return
	}
	var upstream []string
	for _, need := range spec.Needs {
		upstream = append(upstream, t.run.effective(t.round, need))
		if row.started != 0 && row.started.add(time.Millisecond) < t.results[need].finished {
			t.broke(AfterInputs, "%s began before %s had ended", name, need)
		}
	}
	for up := range t.run.above(name) {
		cleansUp := spec.When == "always" || spec.When == "all_done" || spec.When == "any_failed"
		if cleansUp && row.started != 0 && row.started.add(time.Millisecond) < t.results[up].finished {
			t.broke(AfterInputs, "%s (when: %q) began before %s, further up, had ended", name, spec.When, up)
		}
	}
	if spec.When == "any_failed" && t.timedOut() && t.cancelledAbove(name) {
		upstream = append(upstream, failed)
	}
	t.Seen["results: "+row.status]++
	unrun, ran := otherwise(spec.When, upstream), row.attempts > t.attemptsBefore(name)
	switch {
	case row.status == cancelled && !t.mayCancel(name):
		t.broke(FollowsRules, "%s (when: %q) was cancelled for no reason, in a round that ended with %q and %+v", name, spec.When, t.cause, t.results)
	case unrun != "" && (ran || row.status != unrun && (row.status != cancelled || unrun != skipped)):
		t.broke(FollowsRules, "%s (when: %q) had to be %s after %v, but is %+v", name, spec.When, unrun, upstream, row)
	case unrun == "" && (row.status == upstreamFailed || !ran && row.status != cancelled):
		t.broke(FollowsRules, "%s (when: %q) had to run after %v, but is %+v", name, spec.When, upstream, row)
	case spec.ForEach != "":
		t.checkItems(name, ran, t.checkItem)
	default:
		t.checkAttempts(name)
	}
}

// mayCancel lets a job that cleans up be cancelled in a round in which nothing ran
// that it could clean up after. Otherwise one that always runs is cancelled only by
// force, and one that runs on a failure outlasts a stop, and a timeout that stopped
// a job above it.
func (t *trial) mayCancel(name string) bool {
	switch rule := t.run.spec(name).When; {
	case !t.ranAnything():
	case rule == "always" && !t.run.forced():
		return false
	case rule == "any_failed" && !t.run.mayBeCancelled():
		return t.timedOut() && !t.cancelledAbove(name)
	}
	return t.mayHaveHalted()
}

// ranAnything goes by the items of a for_each job that was cancelled, since it counts an attempt even if none of them began.
func (t *trial) ranAnything() bool {
	for name, row := range t.results {
		if _, hasItems := t.results[name+"[0]"]; row.attempts > t.attemptsBefore(name) && (!hasItems || row.status != cancelled) {
			return true
		}
	}
	return false
}

func (r *run) forced() bool {
	return r.order != nil && r.order.Forced || r.parent != nil && r.parent.forced()
}

// above yields the jobs above one, however far, some more than once.
func (r *run) above(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for next := slices.Clone(r.spec(name).Needs); len(next) > 0 && yield(next[0]); {
			next = append(next[1:], r.spec(next[0]).Needs...)
		}
	}
}

func (t *trial) cancelledAbove(name string) bool {
	return slices.ContainsFunc(slices.Collect(t.run.above(name)), func(up string) bool { return t.results[up].status == cancelled })
}

// attemptsBefore looks at every earlier round, since an item may miss some.
func (t *trial) attemptsBefore(name string) int { return t.run.attemptsBefore(name, t.number) }

func (r *run) attemptsBefore(name string, round int) (attempts int) {
	for _, earlier := range r.rounds[:round] {
		attempts = max(attempts, earlier.results[name].attempts)
	}
	return attempts
}

func (c *checker) checkChildren(r *run) {
	for name, row := range r.results {
		spec, children := r.spec(name), r.children[name]
		if spec == nil || spec.Workflow == "" || spec.ForEach != "" && !strings.Contains(name, "[") {
			continue
		}
		c.Seen["child runs"] += len(children)
		if len(children) > len(r.rounds) {
			c.broke(RunsOnce, "%v: %s has %d child runs", r, name, len(children))
		}
		if row.status == succeeded && (len(children) == 0 || children[len(children)-1].status != succeeded) {
			c.broke(TrueResult, "%v: %s succeeded, but no child run of it did", r, name)
		}
		for _, child := range children {
			if len(child.rounds) > row.attempts || child.finished > r.finished {
				c.broke(RunsOnce, "%v ran more often than its parent's job, or after its parent's end", child)
			}
		}
	}
}

func orNull(output string) string {
	if output == "" {
		return "null"
	}
	return output
}

// sameJSON ignores spacing, and takes no output for null.
func sameJSON(a, b string) bool {
	return strings.Join(strings.Fields(orNull(a)), "") == strings.Join(strings.Fields(orNull(b)), "")
}
