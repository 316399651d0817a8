package place

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/workflowd/workflowd/engine/internal/worker"
	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/store"
)

// abandoned has the functions whose attempts have ended without them.
type abandoned struct {
	executions []*worker.Execution
	// hung and encoded follow from executions.
	hung    cluster.Hung
	encoded store.Text
}

func (a *abandoned) set(executions []*worker.Execution) {
	slices.SortFunc(executions, func(x, y *worker.Execution) int { return cmp.Compare(x.CalledAt(), y.CalledAt()) })
	if *a = (abandoned{executions: executions}); len(executions) == 0 {
		return
	}
	for _, ex := range executions {
		a.hung = append(a.hung, cluster.Abandoned{
			RunID: ex.RunID, Workflow: ex.Workflow, Job: ex.Job, Tenant: ex.Tenant, StartedAt: ex.CalledAt(), Holds: ex.Holds,
		})
	}
	encoded, _ := json.Marshal(a.hung) // Names and numbers always encode.
	a.encoded = store.Text(encoded)
}

// abandon frees a function's worker and its tenant's slot, which only share out
// turns. It keeps what guards something that it may still be using.
func (p *Placer) abandon(ex *worker.Execution) {
	// The report of its return may have overtaken this one, and a failed commit repeats a report.
	if ex.Returned() || ex.Holds.Abandoned {
		return
	}
	kept := ex.Holds
	kept.Tenant, kept.Abandoned = "", true
	if p.queue.Hold(kept); p.gates != nil {
		for _, g := range p.gates.gatesOf(kept) {
			g.own.Held++
		}
	}
	p.release(ex.Holds)
	ex.Holds = kept
	p.abandoned.set(append(p.abandoned.executions, ex))
}

// forgetAbandoned is for one that has returned, and may have barred its job.
func (p *Placer) forgetAbandoned(ex *worker.Execution) {
	p.abandoned.set(slices.DeleteFunc(p.abandoned.executions, func(other *worker.Execution) bool { return other == ex }))
	p.Reroute()
}

// Abandoned returns the value of [store.Node.Abandoned].
func (p *Placer) Abandoned() store.Text { return p.abandoned.encoded }
