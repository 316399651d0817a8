package listening

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/workflowd/workflowd/engine/internal/turn"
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

// Store is what the package needs of the open transaction.
type Store interface {
	AddCalls(*store.CallRow)
	CountCalls(c *store.CallRow, made, loads int)
	DeleteCalls(*store.CallRow)
	OwedCalls(node store.Ref, workflow string, otherThan []int64, limit int) []*store.CallRow
	CallDebts() []store.CallDebt
	MoveCalls(d store.CallDebt, to store.Ref)
	DropCalls(store.CallDebt)
	TryLock(store.Lock) bool
	Fail(error)
}

// Ledger stores what listeners are owed. After a failed commit it is thrown away.
type Ledger struct {
	Store    Store
	Turn     *turn.Turn
	Roster   *Roster
	Notifier *Notifier
	// Announce tells another node that it has calls about a workflow to make.
	Announce func(node store.Ref, workflow string)

	// rows has the transaction's, and last each run's that may take more calls, one for each listener.
	rows []*owedCalls
	last map[int64][]*owedCalls
	// reviewAt is when to look again at who owes listeners what.
	reviewAt store.Time
}

// OweResult owes listeners the end of an attempt, if it began.
func (g *Ledger) OweResult(run *store.Run, result *store.Result, willRetry bool) {
	if result.StartedAt != 0 && !g.Roster.empty() {
		g.owe(run, result.Job, store.Call{Result: result, WillRetry: willRetry}, len(result.Job)+len(result.Error)+len(result.Output))
	}
}

// OweRun owes them a call about the run as it is now.
func (g *Ledger) OweRun(row *store.Run, kind store.CallKind, eta store.Time) {
	if g.Roster.empty() {
		return
	}
	run := *row
	if len(run.Params) > store.SmallOutput {
		run.Params = nil
	}
	g.owe(row, "", store.Call{Kind: kind, Run: &run, ETA: eta}, callSize+len(run.Error)+len(run.Params))
}

func (g *Ledger) owe(run *store.Run, name string, call store.Call, size int) {
	// A full row ends all of its run's, so that no listener gets ahead of one added before it.
	if slices.ContainsFunc(g.last[run.ID], func(row *owedCalls) bool { return row.size >= callRowSize }) {
		delete(g.last, run.ID)
	}
	after := -1
	for l := range g.Roster.of(run.Workflow, name) {
		if call.Kind == store.CallRunWasExecuted && !l.Runs || call.Kind > store.CallRunWasExecuted && !l.Deadlines {
			continue
		}
		rows := g.last[run.ID]
		if i := slices.IndexFunc(rows[after+1:], func(row *owedCalls) bool { return row.Listener == l.Name }); i >= 0 {
			after += 1 + i
		} else {
			rows = slices.DeleteFunc(rows, func(row *owedCalls) bool { return row.Listener == l.Name })
			after, rows = len(rows), append(rows, g.newCallRow(run, l))
			g.last[run.ID] = rows
		}
		rows[after].calls, rows[after].size = append(rows[after].calls, call), rows[after].size+callSize+size
	}
}

func (g *Ledger) newCallRow(run *store.Run, l stationed) *owedCalls {
	if g.last == nil {
		g.last = map[int64][]*owedCalls{}
	}
	g.Notifier.lastSeq = max(g.Notifier.lastSeq+1, store.FirstSeq(g.Turn.Now))
	row := &owedCalls{CallRow: store.CallRow{Workflow: run.Workflow, RunID: run.ID, Seq: g.Notifier.lastSeq, Listener: l.Name, NodeID: int64(l.node)}}
	row.entry, _ = g.Roster.own.JobListener(l.Name)
	g.rows = append(g.rows, row)
	return row
}

// Save stores what the transaction has come to owe.
func (g *Ledger) Save() {
	rows := g.rows
	if len(rows) == 0 {
		return
	}
	g.rows, g.last = nil, nil
	announced := map[store.CallDebt]bool{}
	rows = slices.DeleteFunc(rows, func(row *owedCalls) bool {
		var err error
		row.Calls, err = json.Marshal(row.calls)
		g.Store.Fail(err)
		g.Store.AddCalls(&row.CallRow)
		row.Calls = nil
		elsewhere := row.entry.Listener == nil
		if debt := (store.CallDebt{Workflow: row.Workflow, NodeID: row.NodeID}); elsewhere && !announced[debt] {
			announced[debt] = true
			g.Announce(store.Ref(row.NodeID), row.Workflow)
		}
		return elsewhere
	})
	g.Turn.After(func() { g.Notifier.add(rows) })
}

// Tend deletes the calls that have been made, and reads more of those that wait on
// disk. It comes before the transaction owes any of its own. If thorough, it also
// records how far each row has got.
func (g *Ledger) Tend(thorough bool) {
	if g.reviewAt <= g.Turn.Now {
		g.review()
	}
	w := g.Notifier.work(thorough)
	// The reading comes first, since a line that ends here may leave more to read.
	for workflow, busy := range w.behind {
		g.readCalls(workflow, busy)
	}
	for _, row := range w.finished {
		g.Store.DeleteCalls(&row.CallRow)
	}
	for row, made := range w.begun {
		g.Store.CountCalls(&row.CallRow, made, 0)
	}
	if len(w.finished)+len(w.begun) > 0 {
		g.Turn.After(func() { g.Notifier.recorded(w) })
	}
}

func (g *Ledger) readCalls(workflow string, busy []int64) {
	stored := g.Store.OwedCalls(g.Roster.view.Self, workflow, busy, callRowsAtOnce)
	rows := make([]*owedCalls, 0, len(stored))
	for _, row := range stored {
		if entry, here := g.Roster.own.JobListener(row.Listener); here {
			rows = append(rows, &owedCalls{CallRow: *row, entry: entry, size: len(row.Calls), made: row.Made})
		} else {
			g.reviewAt = 0
		}
	}
	more := len(stored) == callRowsAtOnce
	rows = g.Notifier.fit(workflow, rows, &more)
	for i, row := range rows {
		if i == 0 || row.RunID != rows[i-1].RunID {
			g.Store.CountCalls(&row.CallRow, row.Made, row.Loads+1)
		}
	}
	g.Turn.After(func() { g.Notifier.refill(workflow, rows, more) })
}

// Review has the next [Ledger.Tend] look at who owes what, since listeners or nodes have changed.
func (g *Ledger) Review() { g.reviewAt = 0 }

// review takes over the calls that this node can make and no other will, and
// lets go of those that it no longer can.
func (g *Ledger) review() {
	view, now := g.Roster.view, g.Turn.Now
	g.reviewAt = now.Add(time.Hour)
	isLoose := func(d store.CallDebt) bool { return view.Member(store.Ref(d.NodeID)) == nil }
	debts := g.Store.CallDebts()
	if slices.ContainsFunc(debts, isLoose) {
		if g.Store.TryLock(store.Lock{Kind: store.LockCalls}) {
			debts = g.Store.CallDebts()
		} else {
			debts, g.reviewAt = slices.DeleteFunc(debts, isLoose), now.Add(100*time.Millisecond)
		}
	}
	for _, debt := range debts {
		own := store.Ref(debt.NodeID) == view.Self
		switch other := g.Roster.find(debt.Listener); {
		case !own && !isLoose(debt):
		case g.Roster.IsHere(debt.Listener):
			if !own {
				g.Store.MoveCalls(debt, view.Self)
			}
			g.Notifier.FallBehind(debt.Workflow)
		case other != nil:
			g.Store.MoveCalls(debt, other.node)
			g.Announce(other.node, debt.Workflow)
		case own:
			g.Store.MoveCalls(debt, 0)
		case debt.LastSeq < store.FirstSeq(now.Add(-unclaimedLimit)) && now.Sub(view.Member(view.Self).StartedAt) >= time.Hour:
			g.Store.DropCalls(debt)
			g.Turn.After(func() {
				g.Notifier.caller.Log.Warn("calls were dropped, since no node has had their listener for a week", "listener", debt.Listener, "workflow", debt.Workflow)
			})
		}
	}
}
