package store

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/workflowd/workflowd/job"
)

// Result is a row of results.
type Result struct {
	RunID      int64      `db:"run_id"`
	Job        string     `db:"job"`
	Status     job.Status `db:"status"`
	Attempts   int        `db:"attempts" json:",omitempty"`
	StartedAt  Time       `db:"started_at" json:",omitempty"`
	FinishedAt Time       `db:"finished_at"`
	Error      Text       `db:"error" json:",omitempty"`
	Tolerated  bool       `db:"tolerated" json:",omitempty"`
	// Generation goes into the job's idempotency key.
	Generation int `db:"generation" json:",omitempty"`
	ChildID    Ref `db:"child_id" json:",omitempty"`
	NodeID     Ref `db:"node_id" json:",omitempty"`
	// Output is nil if the job has none, or if it was too large to bring along.
	Output     JSON `db:"output" json:",omitempty"`
	OutputSize int  `db:"output_size" json:",omitempty"`
}

// Whole reports whether Output is there, if the job has one.
func (r *Result) Whole() bool { return len(r.Output) == r.OutputSize }

// RanUntil returns when the job ended, or zero if it has not or made no attempt.
func (r *Result) RanUntil() int64 {
	if r == nil || r.Attempts == 0 {
		return 0
	}
	return int64(r.FinishedAt)
}

// Public is the result as users see it.
func (r *Result) Public(workflow string) job.Result {
	return job.Result{
		RunID: r.RunID, Workflow: workflow, Job: r.Job, Status: r.Status, Attempts: r.Attempts, Tolerated: r.Tolerated,
		StartedAt: r.StartedAt.Std(), FinishedAt: r.FinishedAt.Std(), Output: json.RawMessage(r.Output), Error: string(r.Error),
	}
}

var insertResults = newBulk("INSERT INTO results ({columns}) {rows}", 0, `run_id bigint, workflow text, job text, status text,
	attempts bigint, started_at timestamptz, finished_at timestamptz, error text, item bigint, tolerated boolean,
	generation bigint, child_id bigint, node_id bigint, output text`)

// AddResult inserts an unread result. It sets r's OutputSize, and takes its
// Output away if that is more than [SmallOutput].
func (tx *Tx) AddResult(workflow string, r *Result) {
	var item any
	if _, index := job.SplitItemName(r.Job); index >= 0 {
		item = index
	}
	tx.add(insertResults, r.RunID, workflow, r.Job, string(r.Status), r.Attempts, r.StartedAt, r.FinishedAt, r.Error,
		item, r.Tolerated, r.Generation, r.ChildID, r.NodeID, r.Output)
	if r.OutputSize = len(r.Output); r.OutputSize > SmallOutput {
		r.Output = nil
	}
	if tx.journals() {
		tx.outgoing.Results = append(tx.outgoing.Results, r)
	}
}

const (
	resultColumns = `run_id, job, status, attempts, started_at, finished_at, error, tolerated, generation, child_id, node_id,
		coalesce(octet_length(output), 0) AS output_size`
	selectWholeResults = "SELECT " + resultColumns + ", output FROM results WHERE run_id = ?"
	selectResult       = selectWholeResults + " AND job = ?"
	// The names of a job's items sort between "job[" and "job\".
	selectItems = selectWholeResults + " AND job > ? AND job < ? ORDER BY item"
)

var selectLightResults = "SELECT " + resultColumns + ", CASE WHEN octet_length(output) <= " + strconv.Itoa(SmallOutput) +
	" THEN output END AS output FROM results WHERE run_id {in}"

// Results returns the results of some runs, with their small outputs.
func (tx *Tx) Results(runIDs []int64) []*Result {
	return selectAll[*Result](tx, selectLightResults, runIDs)
}

// Result returns a job's whole result, or nil.
func (tx *Tx) Result(runID int64, name string) *Result {
	return first(selectAll[*Result](tx, selectResult, runID, name))
}

// Result returns a job's whole result, or [ErrNotFound].
func (r *Reader) Result(ctx context.Context, runID int64, name string) (*Result, error) {
	return readOne[*Result](ctx, r, selectResult, runID, name)
}

// WholeResults returns a run's results with their outputs, in the order in which they ended.
func (r *Reader) WholeResults(ctx context.Context, runID int64) ([]*Result, error) {
	return readAll[*Result](ctx, r, selectWholeResults+" ORDER BY finished_at, job", runID)
}

// Items returns the whole results of a for_each job's items, in order.
func (r *Reader) Items(ctx context.Context, runID int64, name string) ([]*Result, error) {
	return readAll[*Result](ctx, r, selectItems, runID, name+"[", name+`\`)
}

// Tally sums up a run's unread results. Items are left out, since their job's
// own result speaks for them.
type Tally struct {
	RunID int64 `db:"run_id"`
	Ended int   `db:"ended"`
	// Failed counts the failures that are not tolerated.
	Failed int `db:"failed"`
}

// ReadUnread sums up the unread results of some runs, and marks them read.
func (tx *Tx) ReadUnread(runIDs []int64) []Tally {
	tallies := selectAll[Tally](tx, `SELECT run_id, count(*) FILTER (WHERE item IS NULL) AS ended,
		count(*) FILTER (WHERE item IS NULL AND status = 'failed' AND NOT tolerated) AS failed
		FROM results WHERE NOT is_read AND run_id {in} GROUP BY run_id`, runIDs)
	if len(tallies) > 0 {
		tx.exec("UPDATE results SET is_read = TRUE WHERE NOT is_read AND run_id {in}", runIDs)
	}
	return tallies
}

// Duration is how long a job that succeeded took.
type Duration struct {
	Job        string `db:"job"`
	StartedAt  Time   `db:"started_at"`
	FinishedAt Time   `db:"finished_at"`
}

// Durations returns the successes in the last few of a workflow's ended runs,
// oldest first. It may miss those of this transaction.
func (tx *Tx) Durations(workflow string, runs int) []Duration {
	return peekAll[Duration](tx, `SELECT job, started_at, finished_at FROM results
		WHERE run_id IN (SELECT id FROM runs WHERE workflow = ? AND started_at IS NOT NULL AND finished_at IS NOT NULL ORDER BY id DESC LIMIT ?)
		  AND status = 'succeeded' AND started_at IS NOT NULL ORDER BY run_id`, workflow, runs)
}
