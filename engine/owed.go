package engine

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/workflowd/workflowd/store"
)

// A listener's call is stored in the transaction that records its cause, and
// deleted in one after it was made. So a crash can repeat a call but not lose it.
// This file is the commit loop's side of that; notifier.go makes the calls.

const (
	// callRowSize is about the most that one row's calls take, and callSize what
	// one takes without its texts.
	callRowSize = 16 << 10
	callSize    = 200
	// callRowsAtOnce bounds the rows that a transaction reads for one workflow.
	callRowsAtOnce = 256
	// unclaimedLimit is how long calls wait for a listener that no node has.
	unclaimedLimit = 7 * 24 * time.Hour
)

// owing gathers a transaction's calls into rows.
type owing struct {
	rows []*owedCalls
	// last has each run's rows that may take more calls, one for each listener.
	last map[int64][]*owedCalls
}

// tellListeners owes them the end of an attempt that began.
func (st *state) tellListeners(v *vertex, result *store.Result, willRetry bool) {
	if result.StartedAt != 0 && v != v.run.opening && st.anyListeners() {
		st.owe(v.run.Run, result.Job, store.Call{Result: result, WillRetry: willRetry}, len(result.Job)+len(result.Error)+len(result.Output))
	}
}

// tellRunListeners owes them a call about the run as it is now.
func (st *state) tellRunListeners(row *store.Run, kind store.CallKind, eta store.Time) {
	if !st.anyListeners() {
		return
	}
	run := *row
	if len(run.Params) > store.SmallOutput {
		run.Params = nil
	}
	st.owe(row, "", store.Call{Kind: kind, Run: &run, ETA: eta}, callSize+len(run.Error)+len(run.Params))
}

func (st *state) owe(run *store.Run, name string, call store.Call, size int) {
	o := &st.owing
	// A full row ends all of its run's, so that no listener gets ahead of one added before it.
	if slices.ContainsFunc(o.last[run.ID], func(row *owedCalls) bool { return row.size >= callRowSize }) {
		delete(o.last, run.ID)
	}
	after := -1
	for l := range st.listenersOf(run.Workflow, name) {
		if call.Kind == store.CallRunWasExecuted && !l.Runs || call.Kind > store.CallRunWasExecuted && !l.Deadlines {
			continue
		}
		rows := o.last[run.ID]
		if i := slices.IndexFunc(rows[after+1:], func(row *owedCalls) bool { return row.Listener == l.Name }); i >= 0 {
			after += 1 + i
		} else {
			rows = slices.DeleteFunc(rows, func(row *owedCalls) bool { return row.Listener == l.Name })
			after, rows = len(rows), append(rows, st.newCallRow(run, l))
			o.last[run.ID] = rows
		}
		rows[after].calls, rows[after].size = append(rows[after].calls, call), rows[after].size+callSize+size
	}
}

func (st *state) newCallRow(run *store.Run, l stationed) *owedCalls {
	if st.owing.last == nil {
		st.owing.last = map[int64][]*owedCalls{}
	}
	st.lastCallSeq = max(st.lastCallSeq+1, store.FirstSeq(st.now))
	row := &owedCalls{CallRow: store.CallRow{Workflow: run.Workflow, RunID: run.ID, Seq: st.lastCallSeq, Listener: l.Name, NodeID: int64(l.node)}}
	row.entry, _ = st.JobListener(l.Name)
	st.owing.rows = append(st.owing.rows, row)
	return row
}

// saveCalls stores what the transaction has come to owe.
func (st *state) saveCalls() {
	rows := st.owing.rows
	if len(rows) == 0 {
		return
	}
	st.owing = owing{}
	rows = slices.DeleteFunc(rows, func(row *owedCalls) bool {
		var err error
		row.Calls, err = json.Marshal(row.calls)
		st.tx.Fail(err)
		st.tx.AddCalls(&row.CallRow)
		row.Calls = nil
		elsewhere := row.entry.Listener == nil
		if elsewhere {
			st.tx.AnnounceCalls(row.Workflow)
		}
		return elsewhere
	})
	st.afterCommit(func() { st.notifier.add(rows) })
}

// tendCalls deletes the calls that have been made, and reads more of those that
// wait on disk. It comes before the transaction owes any of its own.
func (st *state) tendCalls(f flags) {
	if st.reviewCallsAt <= st.now {
		st.reviewCalls()
	}
	work := st.notifier.work(f&(ticked|leaving) != 0)
	// The reading comes first, since a line that ends here may leave more to read.
	for workflow, busy := range work.behind {
		st.readCalls(workflow, busy)
	}
	for _, row := range work.finished {
		st.tx.DeleteCalls(&row.CallRow)
	}
	for row, made := range work.begun {
		st.tx.CountCalls(&row.CallRow, made, 0)
	}
	if len(work.finished)+len(work.begun) > 0 {
		st.afterCommit(func() { st.notifier.recorded(work) })
	}
}

func (st *state) readCalls(workflow string, busy []int64) {
	stored := st.tx.OwedCalls(st.self.ID, workflow, busy, callRowsAtOnce)
	rows := make([]*owedCalls, 0, len(stored))
	for _, row := range stored {
		if entry, here := st.JobListener(row.Listener); here {
			rows = append(rows, &owedCalls{CallRow: *row, entry: entry, size: len(row.Calls), made: row.Made})
		} else {
			st.reviewCallsAt = 0
		}
	}
	more := len(stored) == callRowsAtOnce
	rows = st.notifier.fit(workflow, rows, &more)
	for _, row := range rows {
		st.tx.CountCalls(&row.CallRow, row.Made, row.Loads+1)
	}
	st.afterCommit(func() { st.notifier.refill(workflow, rows, more) })
}

// reviewCalls takes over the calls that this node can make and no other will, and
// lets go of those that it no longer can.
func (st *state) reviewCalls() {
	st.reviewCallsAt = st.now.Add(time.Hour)
	for _, debt := range st.tx.CallDebts() {
		holder := store.Ref(debt.NodeID)
		_, here := st.JobListener(debt.Listener)
		switch _, held := st.peers[holder]; {
		case held:
		case here:
			if holder != st.self.ID {
				st.tx.MoveCalls(debt, st.self.ID)
			}
			st.notifier.fallBehind(debt.Workflow)
		case st.roster.find(debt.Listener) != nil:
			st.tx.MoveCalls(debt, st.roster.find(debt.Listener).node)
			st.tx.AnnounceCalls(debt.Workflow)
		case holder == st.self.ID:
			st.tx.MoveCalls(debt, 0)
		case debt.LastSeq < store.FirstSeq(st.now.Add(-unclaimedLimit)) && st.now.Sub(st.self.StartedAt) >= time.Hour:
			st.tx.DropCalls(debt)
			st.afterCommit(func() {
				st.log.Warn("calls were dropped, since no node has had their listener for a week", "listener", debt.Listener, "workflow", debt.Workflow)
			})
		}
	}
}
