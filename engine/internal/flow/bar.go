package flow

import (
	"maps"
	"slices"

	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/store"
)

// A family whose rows the database may be refusing is barred: it is kept out of
// memory and left with no owner, so that all else can commit.

func (f *Flow) isBarred(root int64) bool { return f.Barred[root] }

// Touched returns the roots of the families that the transaction has taken steps for.
func (f *Flow) Touched() []int64 {
	if f.work.spentIn != f.turn.Serial {
		return nil
	}
	return slices.Sorted(maps.Keys(f.work.spent))
}

// Rescan looks for the families that are barred no longer.
func (f *Flow) Rescan() {
	f.findLanes(f.store.Lanes(f.self))
	f.LookForQueued()
	f.LookForOrphans()
}

// Condemn fails the unfinished runs of a barred family, without a result for any job.
func (f *Flow) Condemn(root int64, cause error) {
	rows := f.store.ClaimFamilies([]int64{root}, f.self)
	if row := f.Row(root); len(rows) == 0 && row != nil && row.OwnerID == f.self {
		rows = append(rows, row)
	}
	for _, row := range rows {
		for _, t := range f.store.TasksOnWorkers([]int64{row.ID}) {
			if t.State == store.TaskRunning {
				f.workers.Stop(work.CallOf(t), work.Stale)
			}
		}
		row.Halt, row.Error = store.HaltFailure, turn.Text("the run cannot go on, since its progress cannot be stored: "+cause.Error())
		f.cutShort(row)
	}
}
