package engine

import (
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// undoing follows a run whose graph has jobs that undo others. Like a dependency
// listener, it is rebuilt by hearing the results again.
type undoing struct {
	// preceding counts the jobs without a result that must end before anything is
	// undone, and deciding those that could still fail the run.
	preceding, deciding int
	failed              bool
	// turns has the jobs that have yet to undo, in order. It is nil until they are due.
	turns []int
}

func newUndoing(g *job.Graph) *undoing {
	if g.Undoing == nil {
		return nil
	}
	u := &undoing{}
	for i := range g.Jobs {
		u.count(g, i, 1)
	}
	return u
}

func (u *undoing) count(g *job.Graph, i, change int) {
	if g.PrecedesUndoing(i) {
		u.preceding += change
	}
	if !g.Undoing.Afterwards[i] {
		u.deciding += change
	}
}

func (u *undoing) jobWasExecuted(v *vertex) {
	u.count(v.run.graph, int(v.index), -1)
	u.failed = u.failed || v.result.Status == job.Failed && !v.result.Tolerated
}

// noteUndoable records that an attempt did work which may have to be undone, or
// which undid something. A job that skips itself says that it did none.
func (st *state) noteUndoable(v *vertex, result *store.Result) {
	u := v.run.graph.Undoing
	if u == nil || v == v.run.opening || v.job.ForEach != "" && v.item < 0 {
		return
	}
	if (u.Undone[v.index] || len(v.job.Undoes) > 0) && result.StartedAt != 0 && result.Status != job.Skipped {
		st.tx.AddUndoable(v.run.ID, v.job.Name)
	}
}

// advanceUndoing triggers the job whose turn it is to undo, or skips them all
// once the run is sure to succeed.
func (st *state) advanceUndoing(r *run) {
	u := r.undoing
	switch failing := u.failed || r.Halt != ""; {
	case u.turns != nil:
	case failing && u.preceding == 0:
		begun := st.tx.Undoable(r.ID)
		st.skipUndoing(r, "no job that it undoes had begun", func(j *job.Job) bool {
			return !slices.ContainsFunc(j.Undoes, func(name string) bool { return begun[name] })
		})
		u.turns = r.graph.UndoOrder(func(i int) int64 { return r.jobs[i].result.RanUntil() })
	case !failing && u.deciding == 0:
		st.skipUndoing(r, "nothing failed, so there is nothing to undo", func(*job.Job) bool { return true })
		u.turns = []int{}
	}
	for len(u.turns) > 0 && r.jobs[u.turns[0]].result != nil {
		u.turns = u.turns[1:]
	}
	if len(u.turns) > 0 {
		if v := &r.jobs[u.turns[0]]; v.listener.Fired() && !v.triggered {
			st.trigger(v)
		}
	}
}

func (st *state) skipUndoing(r *run, reason string, needless func(*job.Job) bool) {
	for _, i := range r.graph.Undoing.Jobs {
		if v := &r.jobs[i]; v.result == nil && needless(v.job) {
			st.settleUnrun(v, job.Skipped, reason)
		}
	}
}

// undoneWork returns the jobs of an ended run that were undone, even in part, and
// those of whose work nothing is left to undo.
func (st *state) undoneWork(runID int64, g *job.Graph, results []*store.Result) (undone, gone []string) {
	if g.Undoing == nil {
		return nil, nil
	}
	begun, remains := st.tx.Undoable(runID), map[string]bool{}
	for _, result := range results {
		i, isJob := g.Index(result.Job)
		if !isJob {
			continue
		}
		for _, name := range g.Jobs[i].Undoes {
			remains[name] = remains[name] || result.Status != job.Succeeded
			if begun[name] && begun[result.Job] {
				undone = append(undone, name)
			}
		}
	}
	for name := range begun {
		if !remains[name] {
			gone = append(gone, name)
		}
	}
	return undone, gone
}
