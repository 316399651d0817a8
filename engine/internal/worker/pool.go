// Package worker runs jobs' bodies. It is given an assignment and gives back an
// outcome, and knows nothing of runs, or of which node decides them.
package worker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/internal/artifacts"
	"github.com/workflowd/workflowd/internal/revision"
	"github.com/workflowd/workflowd/internal/secrets"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Host is what the workers need of their node. Its functions are called off the commit loop.
type Host struct {
	// Life ends when the scheduler stops.
	Life      context.Context
	Log       *slog.Logger
	Now       func() store.Time
	Reader    Reader
	Secrets   *secrets.Keeper
	Cache     *Cache
	Artifacts *artifacts.Keeper
	Scratch   Scratch
	Shelf     *revision.Shelf
	// Antecedents reads what came before a run.
	Antecedents func(ctx context.Context, runID int64) (job.Antecedents, error)
	// Ask calls the listeners that come before a body, and adds those that let it go
	// to the assignment's Cleared. An error keeps the body from running.
	Ask func(ctx context.Context, a *work.Assignment, info func() job.Info, visit bool) error
	// Wrap puts a body within the middleware.
	Wrap func(job.Func) job.Func
	// Isolate is nil if every Go job is to run in this process.
	Isolate Isolator
	// Pods is nil if every command is to run on this machine.
	Pods *PodHost
	// Report and Logged hand an execution's end, and more of its log, to the commit loop.
	Report func(*Report)
	Logged func(*Execution)

	// pendingLogs counts the bytes of all logs that have yet to be committed.
	pendingLogs *atomic.Int64
	antecedents *antecedents
	relay       *relay
}

// Pool has a node's executions, from their launch until their return is committed.
type Pool struct {
	host Host
	// prepared and returned are the open transaction's, and belong to the commit loop.
	prepared, returned []*Execution

	mu   sync.Mutex
	busy map[work.Call]*Execution
}

// NewPool returns an empty pool.
func NewPool(host Host) *Pool {
	host.pendingLogs, host.antecedents, host.relay = new(atomic.Int64), new(antecedents), new(relay)
	return &Pool{host: host, busy: map[work.Call]*Execution{}}
}

// Prepare has an execution start once the transaction has committed.
func (p *Pool) Prepare(ex *Execution, now store.Time) {
	ex.host = &p.host
	ex.log.execution, ex.log.size, ex.log.from = ex, ex.LogSize, ex.LogSize
	if timeout := ex.Spec.Timeout; timeout > 0 {
		ex.timeout = max(cmp.Or(ex.StartedAt, now).Add(timeout).Sub(now), 1)
	}
	if ex.Spec.InPod() && p.host.Pods != nil {
		ex.preparePod(now)
	}
	ex.ctx, ex.cancel = context.WithCancelCause(job.NewContext(context.Background(), (*attempt)(ex)))
	p.prepared = append(p.prepared, ex)
}

// Return frees an execution's place once the transaction has committed.
func (p *Pool) Return(ex *Execution) { p.returned = append(p.returned, ex) }

// Rollback forgets what was prepared and returned.
func (p *Pool) Rollback() { p.prepared, p.returned = nil, nil }

// Commit makes the prepared executions part of the pool, so that they can be stopped.
func (p *Pool) Commit() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, ex := range p.returned {
		if p.busy[ex.Call] == ex {
			delete(p.busy, ex.Call)
		}
	}
	for _, ex := range p.prepared {
		p.busy[ex.Call] = ex
	}
}

// Launch follows Commit and starts them on that many workers, already stopped unless why is zero.
func (p *Pool) Launch(workers int, why work.Stop) {
	launches := p.prepared
	if p.Rollback(); len(launches) == 0 {
		return
	}
	if why != 0 {
		p.StopAll(why)
	}
	p.host.relay.start(launches, workers)
}

// Has reports whether a call is on a worker, or prepared.
func (p *Pool) Has(call work.Call) bool {
	return p.find(call) != nil || slices.ContainsFunc(p.prepared, func(ex *Execution) bool { return ex.Call == call })
}

func (p *Pool) find(call work.Call) *Execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.busy[call]
}

// All returns the executions.
func (p *Pool) All() []*Execution {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.busy))
}

// Busy reports whether a job is running whose outcome is still wanted. It is for the commit loop.
func (p *Pool) Busy() bool {
	return slices.ContainsFunc(p.All(), func(ex *Execution) bool { return !ex.givenUp() })
}

// Stop ends the context of a call, if it is here.
func (p *Pool) Stop(call work.Call, why work.Stop) {
	if ex := p.find(call); ex != nil {
		ex.stop(why)
	}
}

// StopAll ends the context of every call.
func (p *Pool) StopAll(why work.Stop) {
	for _, ex := range p.All() {
		ex.stop(why)
	}
}
