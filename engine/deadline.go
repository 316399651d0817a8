package engine

import (
	"context"

	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// checkDeadline reports a deadline that has passed, once. The caller saves the row.
func (st *state) checkDeadline(row *store.Run) {
	if row.DeadlineAt == 0 || row.DeadlineAt > st.now || row.DeadlineState == store.DeadlineMissed {
		return
	}
	row.DeadlineState = store.DeadlineMissed
	run := row.Public()
	st.emitRun(DeadlineMissed, row, false)
	st.alert(alertDeadlineMissed, run, 0)
	tell(st, run.ID, run.Workflow, "", func(ctx context.Context, l listener.DeadlineListener) { l.DeadlineMissed(ctx, run) })
}

// flagAtRisk reports, once, that a run is predicted to end after its deadline.
func (st *state) flagAtRisk(row *store.Run, eta store.Time) {
	if row.Status.Ended() || row.DeadlineState != "" {
		return
	}
	row.DeadlineState = store.DeadlineAtRisk
	st.save(row)
	run := row.Public()
	st.emitRun(DeadlineAtRisk, row, false)
	st.alert(alertDeadlineAtRisk, run, eta)
	tell(st, run.ID, run.Workflow, "", func(ctx context.Context, l listener.DeadlineListener) { l.DeadlineAtRisk(ctx, run, eta.Std()) })
}
