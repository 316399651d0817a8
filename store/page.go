package store

// Page is the first rows of some runs, in order of run and then job, from a job's name on.
type Page struct {
	RunIDs []int64
	From   string
	Rows   int
}

const inPage = " AND job >= ? ORDER BY run_id, job LIMIT ?"

// Results returns a page of results, with their small outputs.
func (tx *Tx) Results(p Page) []*Result {
	return selectAll[*Result](tx, selectLightResults+inPage, p.RunIDs, p.From, p.Rows)
}

// Tasks returns a page of tasks.
func (tx *Tx) Tasks(p Page) []*Task {
	return selectAll[*Task](tx, "SELECT * FROM tasks WHERE run_id {in}"+inPage, p.RunIDs, p.From, p.Rows)
}

// TasksOnWorkers returns those of some runs' tasks that are running or on offer.
func (tx *Tx) TasksOnWorkers(runIDs []int64) []*Task {
	return selectAll[*Task](tx, "SELECT * FROM tasks WHERE run_id {in} AND state IN ('running', 'offered')", runIDs)
}
