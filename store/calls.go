package store

import (
	"context"
	"errors"
)

// CallKind names a method of a listener.
type CallKind uint8

// The calls that are stored until they have been made.
const (
	CallJobWasExecuted CallKind = iota
	CallRunWasExecuted
	CallDeadlineAtRisk
	CallDeadlineMissed
)

// Call is one call of a listener, with what was so at the time. It has no output
// or params of more than [SmallOutput].
type Call struct {
	Kind      CallKind `json:",omitempty"`
	Result    *Result  `json:",omitempty"`
	WillRetry bool     `json:",omitempty"`
	Run       *Run     `json:",omitempty"`
	ETA       Time     `json:",omitempty"`
}

// CallRow is a row of listener_calls: some calls that one listener is owed about one run.
type CallRow struct {
	Workflow string `db:"workflow"`
	RunID    int64  `db:"run_id"`
	// Seq orders a run's rows, and follows from the time.
	Seq      int64  `db:"seq"`
	Listener string `db:"listener"`
	// NodeID is the node that is to make the calls, or zero for any that has the listener.
	NodeID int64 `db:"node_id"`
	// Made counts the calls that have been made, and Loads how often the row has
	// been read, as the first of its run's, since that last rose.
	Made  int `db:"made"`
	Loads int `db:"loads"`
	// Calls is an array of [Call].
	Calls JSON `db:"calls"`
}

// FirstSeq returns the lowest Seq of a row that is written at a time.
func FirstSeq(at Time) int64 { return int64(at) << 8 }

const callKey = "workflow text, run_id bigint, seq bigint"

var (
	insertCalls = newBulk("INSERT INTO listener_calls ({columns}) {rows}", 0, callKey+", listener text, node_id bigint, made bigint, loads bigint, calls text")
	updateCalls = newBulk(`WITH v ({columns}) AS ({rows}) UPDATE listener_calls AS c SET {assign} FROM v
		WHERE c.workflow = v.workflow AND c.run_id = v.run_id AND c.seq = v.seq`, 3, callKey+", made bigint, loads bigint")
	// Without the join SQLite would use only the first column of the key.
	deleteCalls = newBulk(`WITH v ({columns}) AS ({rows}) DELETE FROM listener_calls WHERE ({columns}) IN (SELECT c.workflow, c.run_id, c.seq
		FROM v CROSS JOIN listener_calls c WHERE c.workflow = v.workflow AND c.run_id = v.run_id AND c.seq = v.seq)`, 0, callKey)
)

// AddCalls stores a row.
func (tx *Tx) AddCalls(c *CallRow) {
	tx.add(insertCalls, c.Workflow, c.RunID, c.Seq, c.Listener, c.NodeID, c.Made, c.Loads, c.Calls)
}

// CountCalls saves a row's Made and Loads.
func (tx *Tx) CountCalls(c *CallRow, made, loads int) {
	tx.add(updateCalls, c.Workflow, c.RunID, c.Seq, made, loads)
}

// DeleteCalls deletes a row whose calls have all been made.
func (tx *Tx) DeleteCalls(c *CallRow) { tx.add(deleteCalls, c.Workflow, c.RunID, c.Seq) }

// OwedCalls returns a node's first rows about a workflow's runs, other than some, in order.
func (tx *Tx) OwedCalls(node Ref, workflow string, otherThan []int64, limit int) []*CallRow {
	return selectAll[*CallRow](tx, `SELECT * FROM listener_calls WHERE workflow = ? AND node_id = ? AND NOT (run_id {in})
		ORDER BY run_id, seq LIMIT ?`, workflow, node, append(otherThan, 0), limit)
}

// CallDebt is the rows with one workflow, listener and node.
type CallDebt struct {
	Workflow string `db:"workflow"`
	Listener string `db:"listener"`
	NodeID   int64  `db:"node_id"`
	LastSeq  int64  `db:"last_seq"`
}

// CallDebts sums up all the rows.
func (tx *Tx) CallDebts() []CallDebt {
	return selectAll[CallDebt](tx, "SELECT workflow, listener, node_id, max(seq) AS last_seq FROM listener_calls GROUP BY workflow, listener, node_id")
}

const whereDebt = " WHERE workflow = ? AND listener = ? AND node_id = ?"

// MoveCalls gives a debt to another node, or with zero to none.
func (tx *Tx) MoveCalls(d CallDebt, to Ref) {
	tx.exec("UPDATE listener_calls SET node_id = ?"+whereDebt, int64(to), d.Workflow, d.Listener, d.NodeID)
}

// DropCalls deletes a debt.
func (tx *Tx) DropCalls(d CallDebt) {
	tx.exec("DELETE FROM listener_calls"+whereDebt, d.Workflow, d.Listener, d.NodeID)
}

// AttemptOutput returns the output of an attempt, even if its job has been retried
// since, or [ErrNotFound].
func (r *Reader) AttemptOutput(ctx context.Context, runID int64, name string, attempt int) (JSON, error) {
	switch result, err := r.Result(ctx, runID, name); {
	case err == nil && result.Attempts == attempt && result.StartedAt != 0:
		return result.Output, nil
	case err != nil && !errors.Is(err, ErrNotFound):
		return nil, err
	}
	return readOne[JSON](ctx, r, "SELECT output FROM past_attempts WHERE run_id = ? AND job = ? AND attempt = ?", runID, name, attempt)
}
