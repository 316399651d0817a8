package cluster

import (
	"github.com/workflowd/workflowd/internal/rules/dispatch"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Abandoned is a function whose attempt has ended without it, and which has not returned.
type Abandoned struct {
	RunID                 int64
	Workflow, Job, Tenant string
	StartedAt             store.Time
	// Holds is what it still counts against.
	Holds dispatch.Needs
}

// Hung is a node's abandoned functions, oldest first.
type Hung []Abandoned

// Bars reports whether a node with that many workers starts no more of a job.
// Abandoned functions hold no workers, so only this keeps them from piling up.
func (h Hung) Bars(workflow string, j *job.Job, workers int) bool {
	if len(h) < workers || j.Isolate {
		return false
	}
	for _, a := range h {
		if name, _ := job.SplitItemName(a.Job); a.Workflow == workflow && name == j.Name {
			workers--
		}
	}
	return workers <= 0
}
