package engine

import (
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// wakeSupervisor has a run's unread results read in this transaction. A commit
// does so when the run's last branch has ended, and the tick for every run.
func (st *state) wakeSupervisor(r *run) {
	if r.unread {
		r.unread, st.toRead = false, append(st.toRead, r.ID)
	}
}

// sweep is the supervisor's tick.
func (st *state) sweep() {
	st.resolve()
	for _, r := range st.runs {
		st.wakeSupervisor(r)
	}
	if st.now < st.sweptAt {
		st.rewindSchedules()
	}
	st.sweptAt = st.now
	st.wakeStalledSchedules()
	st.evictPlans()
	st.forgetPoolStarts()
}

// supervise reads the unread results, adds them to each run's tally in the
// transaction that marks them read, and ends the runs whose tallies are complete.
// It goes by the rows alone.
func (st *state) supervise() {
	ids := st.toRead
	st.toRead = nil
	for _, tally := range st.tx.ReadUnread(ids) {
		if r := st.runs[tally.RunID]; r != nil && tally.Ended > 0 {
			r.JobsEnded += tally.Ended
			r.JobsFailed += tally.Failed
			st.save(r.Run)
		}
	}
	for _, id := range ids {
		if r := st.runs[id]; r != nil && r.JobsEnded == r.Jobs && !r.Opening && !r.Status.Ended() {
			st.endRun(r)
		}
	}
}

// outcomeOf decides how a run has ended.
func outcomeOf(row *store.Run) job.Status {
	switch {
	case row.JobsFailed > 0 || row.Halt != "" && row.Halt != store.HaltCancel:
		return job.Failed
	case row.Halt == store.HaltCancel:
		return job.Cancelled
	}
	return job.Succeeded
}

func (st *state) endRun(r *run) {
	st.leaveQueue(r)
	r.Status, r.FinishedAt, r.Held = outcomeOf(r.Run), max(st.now, r.lastEnd), false
	st.checkDeadline(r.Run)
	st.save(r.Run)
	if r.strays {
		st.tx.DeleteTasks(r.ID)
	}

	ended := r.Public()
	st.effects.ended = append(st.effects.ended, ended)
	st.emitRun(RunEnded, r.Run, false)
	st.tellRunListeners(r.Run, store.CallRunWasExecuted, 0)
	if parent := st.runs[int64(r.ParentID)]; parent != nil {
		if v := parent.find(string(r.ParentJob)); v != nil {
			st.touch(v)
		}
	}
	switch {
	case r.Status == job.Succeeded:
		st.follow(r.Run)
	case r.Status == job.Failed && r.ParentID == 0:
		st.alert(alertRunFailed, ended, 0)
	}
}
