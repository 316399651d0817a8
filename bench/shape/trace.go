package shape

import (
	"fmt"
	"time"
)

// Execution is what became of one job in one run.
type Execution struct {
	// Times counts how often the job's body ran.
	Times             int
	Started, Finished time.Time
}

// Trace has one run's executions, by job.
type Trace []Execution

// Verify checks that each job ran once, and only after its parents.
func (g *Graph) Verify(t Trace) error {
	for i, name := range g.Jobs {
		if t[i].Times != 1 {
			return fmt.Errorf("%s: job %s ran %d times", g.Name, name, t[i].Times)
		}
		for _, parent := range g.Parents[i] {
			if t[i].Started.Before(t[parent].Finished) {
				return fmt.Errorf("%s: job %s started before its parent %s had finished", g.Name, name, g.Jobs[parent])
			}
		}
	}
	return nil
}

// MeanWait is the mean time from the end of a job's last parent to its own
// start, over the jobs that have parents.
func (g *Graph) MeanWait(t Trace) time.Duration {
	var total time.Duration
	for i, parents := range g.Parents {
		ready := t[i].Started
		for n, parent := range parents {
			if n == 0 || t[parent].Finished.After(ready) {
				ready = t[parent].Finished
			}
		}
		total += t[i].Started.Sub(ready)
	}
	return total / time.Duration(max(1, len(g.Jobs)-len(g.Roots())))
}
