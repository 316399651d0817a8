package engines

import (
	"context"
	"sync"
	"time"

	"github.com/workflowd/workflowd/bench/shape"
)

// recorder is the body of a rival's jobs. It notes that they ran, in memory that
// was allocated before the clock started.
type recorder struct {
	mu     sync.Mutex
	traces map[runID]shape.Trace
}

func newRecorder(w Work) *recorder {
	r := &recorder{traces: map[runID]shape.Trace{}}
	for graph, g := range w.Graphs {
		for run := range w.Runs {
			r.traces[runID{graph, run}] = make(shape.Trace, len(g.Jobs))
		}
	}
	return r
}

func (r *recorder) ran(id runID, job int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	execution, now := &r.traces[id][job], time.Now()
	*execution = shape.Execution{Times: execution.Times + 1, Started: now, Finished: now}
}

func (r *recorder) trace(_ context.Context, id runID) (shape.Trace, error) { return r.traces[id], nil }
