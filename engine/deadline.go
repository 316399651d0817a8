package engine

import "github.com/workflowd/workflowd/store"

// checkDeadline reports a deadline that has passed, once. The caller saves the row.
func (st *state) checkDeadline(row *store.Run) {
	if row.DeadlineAt == 0 || row.DeadlineAt > st.now || row.DeadlineState == store.DeadlineMissed {
		return
	}
	row.DeadlineState = store.DeadlineMissed
	st.emitRun(DeadlineMissed, row, false)
	st.alert(alertDeadlineMissed, row.Public(), 0)
	st.tellRunListeners(row, store.CallDeadlineMissed, 0)
}

// flagAtRisk reports, once, that a run is predicted to end after its deadline.
func (st *state) flagAtRisk(row *store.Run, eta store.Time) {
	if row.Status.Ended() || row.DeadlineState != "" {
		return
	}
	row.DeadlineState = store.DeadlineAtRisk
	st.save(row)
	st.emitRun(DeadlineAtRisk, row, false)
	st.alert(alertDeadlineAtRisk, row.Public(), eta)
	st.tellRunListeners(row, store.CallDeadlineAtRisk, eta)
}
