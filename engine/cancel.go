package engine

import (
	"context"

	"github.com/workflowd/workflowd/internal/refusal"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Cancel stops a run and its children. The run ends once its running jobs have
// stopped, and those that clean up or undo have run. Cancelling it again changes nothing.
func (s *Scheduler) Cancel(ctx context.Context, id int64) (job.Run, error) {
	return s.askToCancel(ctx, id, store.PlainCancel, "")
}

// ForceCancel is [Scheduler.Cancel], and also stops the jobs that clean up or undo.
func (s *Scheduler) ForceCancel(ctx context.Context, id int64) (job.Run, error) {
	return s.askToCancel(ctx, id, store.ForcedCancel, "force")
}

func (s *Scheduler) askToCancel(ctx context.Context, id int64, force int, detail string) (job.Run, error) {
	return s.steer(ctx, id, func(st *state, row *store.Run) error {
		switch cancelled := row.Cancels > 0 && row.Halt != store.HaltRefused; {
		case cancelled && (row.Status.Ended() || row.Cancels >= force):
			return nil
		case row.Status.Ended():
			return refusal.Errorf(ErrConflict, "run %d has already ended, as %s", id, row.Status)
		}
		if err := st.checkOwn(row); err != nil {
			return err
		}
		st.audit(ctx, "cancel", row, detail)
		st.cancel(row, force, actorOf(ctx))
		return nil
	})
}

const cancelledBy = "cancelled by "

// cancel brings an unfinished run's Cancels up to force.
func (st *state) cancel(row *store.Run, force int, actor string) {
	r := st.inMemory(row)
	if r == nil || r.Cancels >= force {
		return
	}
	r.Cancels = force
	if r.Error == "" {
		r.Error = storable(cancelledBy + actor)
	}
	st.halt(r, store.HaltCancel)
	st.touchAll(r)
	st.save(r.Run)
}

// inMemory returns an unfinished run, loading it if it is still queued on disk.
func (st *state) inMemory(row *store.Run) *run {
	if st.runs[row.ID] == nil {
		st.load(row)
	}
	return st.runs[row.ID]
}

// halt begins to cancel a run's jobs. The cancellation flows down the graph as
// results do, so that a clean-up job starts only when those above it have stopped.
func (st *state) halt(r *run, why store.Text) {
	if r.Halt != "" {
		return
	}
	r.Halt = why
	if r.Status == job.Queued || r.Opening {
		// No job has run, so there is nothing to clean up.
		r.Cancels = store.ForcedCancel
	}
	st.save(r.Run)
	st.touchAll(r)
}

// stops reports whether v is to be cancelled because its run has halted.
func stops(v *vertex) bool {
	return v.run.Halt != "" && v.run.Stops(v.job, v.index >= 0 && v.parent().listener.TimedOutAbove())
}

func haltReason(row *store.Run) string {
	switch row.Halt {
	case store.HaltFailure:
		return "another job failed, and the workflow stops on failure"
	case store.HaltTimeout:
		return "the run timed out"
	case store.HaltRefused:
		return "a run listener failed the run"
	}
	return "the run was cancelled"
}
