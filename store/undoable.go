package store

var (
	insertUndoable = newBulk("INSERT INTO undoable ({columns}) {rows} ON CONFLICT DO NOTHING", 0, jobColumns)
	deleteUndoable = deleteJobsFrom("undoable")
)

// AddUndoable records that a job which undoes others, or which one undoes, has done work.
func (tx *Tx) AddUndoable(runID int64, name string) { tx.add(insertUndoable, runID, name) }

// DeleteUndoable records that nothing is left of a job's work.
func (tx *Tx) DeleteUndoable(runID int64, name string) { tx.add(deleteUndoable, runID, name) }

// Undoable returns the names that [Tx.AddUndoable] has recorded for a run.
func (tx *Tx) Undoable(runID int64) map[string]bool {
	names := map[string]bool{}
	for _, name := range selectAll[string](tx, "SELECT job FROM undoable WHERE run_id = ?", runID) {
		names[name] = true
	}
	return names
}
