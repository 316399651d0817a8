package check

import (
	"slices"
	"time"
)

// began reports whether an attempt of a job did any work in a round. One that skipped itself did none.
func (r *run) began(name string, round int) bool {
	for n := r.attemptsBefore(name, round) + 1; n <= r.rounds[round].results[name].attempts; n++ {
		if a := r.attempts[name][n]; a.started != 0 && a.status != skipped {
			return true
		}
	}
	return false
}

// undoer returns the job that undoes another, or "". Here no job has two.
func (r *run) undoer(name string) string {
	for other, spec := range r.workflow.Jobs {
		if slices.Contains(spec.Undoes, name) {
			return other
		}
	}
	return ""
}

// undone reports whether a job's work was undone in a round, even in part.
func (r *run) undone(name string, round int) bool {
	undoer := r.undoer(name)
	return undoer != "" && r.began(undoer, round)
}

// leftWork reports whether a job has work to be undone in a round, from that round or an earlier one.
func (r *run) leftWork(name string, round int) bool {
	return r.began(name, round) || round > 0 && r.leftWork(name, round-1) && r.rounds[round-1].results[r.undoer(name)].status != succeeded
}

// wentWrongBy leaves out a cancel that came once the work had all succeeded, and only clean-up was left.
func (t *trial) wentWrongBy(at instant) bool {
	for name, row := range t.results {
		if t.run.spec(name).When != "always" && (row.status == failed || row.status == cancelled) {
			return true
		}
	}
	var cancels []instant
	for _, cancel := range t.run.cancels {
		if cancel <= t.finished && (t.number == 0 || cancel > t.run.rounds[t.number-1].finished) {
			cancels = append(cancels, cancel)
		}
	}
	return t.status != succeeded && (len(cancels) == 0 || slices.Min(cancels) < at)
}

// checkUndoing judges a job that undoes another, and that never fails.
func (t *trial) checkUndoing(name string) {
	row, target := t.results[name], t.run.spec(name).Undoes[0]
	due, ran := t.wentWrongBy(row.finished) && t.run.leftWork(target, t.number), t.run.began(name, t.number)
	switch {
	case row.status == cancelled && (t.run.forced() || !t.ranAnything()) && (due || !ran):
	case due && (!ran || row.status != succeeded):
		t.broke(Undoes, "%s had to undo %s in a round that ended %s, but is %+v", name, target, t.status, row)
	case !due && (ran || row.status != skipped):
		t.broke(Undoes, "%s had nothing to undo in a round that ended %s, but is %+v", name, t.status, row)
	}
	if !ran {
		return
	}
	t.Seen["jobs that were undone"]++
	t.checkAttempts(name)
	for other, spec := range t.run.workflow.Jobs {
		first := len(spec.Undoes) == 0 && spec.When != "always" ||
			len(spec.Undoes) > 0 && t.run.began(spec.Undoes[0], t.number) && t.run.began(other, t.number) && slices.Contains(slices.Collect(t.run.above(spec.Undoes[0])), target)
		if first && row.started != 0 && row.started.add(time.Millisecond) < t.results[other].finished {
			t.broke(Undoes, "%s began before %s had ended", name, other)
		}
	}
}
