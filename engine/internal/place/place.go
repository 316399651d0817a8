// Package place decides where and when a ready job runs. The run's owner gives it
// to one of its own workers if it can. What it cannot run, or cannot run soon, it
// offers to other nodes (offer.go), which take offers as their workers come free
// (take.go). Quick jobs are claimed before a worker is free (ahead.go). Limits
// that nodes share are settled in gates.go.
package place

import (
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/listening"
	"github.com/workflowd/workflowd/engine/internal/plans"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/engine/internal/worker"
	"github.com/workflowd/workflowd/internal/process/memory"
	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// Store is what the package needs of the open transaction.
type Store interface {
	offerStore
	takeStore
	gateStore
	podStore
	Err() error
	Fail(error)
}

// Code is the job types that this node has.
type Code interface {
	Job(name string) job.Func
}

// Post carries word between a run's owner and another node that runs one of its jobs.
type Post interface {
	// Took says that this node took an offer, and whether it had no work of its own.
	Took(call work.Call, idle bool)
	Ended(*work.Outcome)
	Stop(work.Call, work.Stop)
}

// Setup is what a placer works with.
type Setup struct {
	Store  Store
	Turn   *turn.Turn
	Plans  *plans.Catalog
	View   *cluster.View
	Roster *listening.Roster
	Pool   *worker.Pool
	Post   Post
	Code   Code
	// Command returns nil for one that this node cannot run.
	Command func(*job.Command) job.Func
	// Gauges reads the machine's memory.
	Gauges func() []memory.Gauge
	// Convict records jobs that took a process down.
	Convict func(...cluster.Code)
	// Shared is true if other nodes may use the database.
	Shared bool
}

type ticket = dispatch.Ticket[*flow.Job]

// Placer is a node's [flow.Workers]. After a failed commit it is thrown away.
type Placer struct {
	with   Setup
	flow   *flow.Flow
	config *config.Config

	// queue has the jobs that this node can run, and parked those that no node can.
	queue  *dispatch.Queue[*flow.Job]
	parked map[*flow.Job]struct{}
	// gates is nil if the queue's own counts are the whole truth.
	gates     *arbiter
	exports   exports
	market    market
	pressure  pressure
	quickness quickness
	abandoned abandoned
	suspects  suspects
	// unfollowed is what the queue holds for pods that no worker has taken up.
	unfollowed map[store.JobKey]dispatch.Needs
	// onTrial is the suspect whose turn it is.
	onTrial *flow.Job

	// alarm rings when a rate lets a job start.
	alarm     turn.Timer
	lowMemory bool
	gaugedAt  time.Time
	// tidiedAt is when each pool's old starts were last deleted.
	tidiedAt map[string]store.Time
}

// New returns a placer with no jobs. [Placer.Serve] must follow.
func New(s Setup) *Placer {
	p := &Placer{
		with: s, queue: dispatch.New[*flow.Job](&config.Config{}), parked: map[*flow.Job]struct{}{}, tidiedAt: map[string]store.Time{},
		exports: newExports(), suspects: suspects{}, market: market{stale: s.Shared}, quickness: quickness{streaks: map[cluster.Code]int{}},
	}
	if s.Shared {
		p.gates = newArbiter(s.Store, s.Turn, s.View.Self, p.queue)
	}
	return p
}

// Serve gives the placer its flow, and counts what is running already.
func (p *Placer) Serve(f *flow.Flow, c *config.Config) {
	p.flow = f
	p.Configure(c)
	var hung []*worker.Execution
	for _, ex := range p.with.Pool.All() {
		if p.queue.Hold(ex.Holds); ex.Holds.Abandoned {
			hung = append(hung, ex)
		}
	}
	p.abandoned.set(hung)
	p.countUnfollowed()
	if p.gates == nil {
		for _, start := range p.with.Store.PoolStarts() {
			p.queue.Started(start.Pool, start.StartedAt.Std())
		}
	}
}

// Configure changes the limits. It comes before the transaction has launched or ended any job.
func (p *Placer) Configure(c *config.Config) {
	if p.config = c; p.gates != nil {
		c = p.gates.configure(c, p.with.Pool.All())
	}
	p.queue.Configure(c)
}

// Ready implements [flow.Workers].
func (p *Placer) Ready(v *flow.Job) {
	p.noteSuspect(v)
	if t := v.Task(); t != nil && t.State == store.TaskOffered {
		p.adoptOffer(v)
		return
	}
	if p.awaitsTurn(v) {
		p.Park(v)
		return
	}
	way := p.route(v)
	if way.here && v.Ticket.Queued() {
		return
	}
	p.Withdraw(v)
	v.Rank()
	if way.here && v.WasClaimedInVain() && v.ReadyAt != 0 {
		p.queue.PutBack(&v.Ticket, v.Needs())
		return
	}
	switch v.ReadyAt = p.with.Turn.Now; {
	case way.here:
		p.queue.Push(&v.Ticket, v.Needs())
	case len(way.others) > 0:
		p.export(v, way)
	default:
		p.Park(v)
	}
}

// Park implements [flow.Workers].
func (p *Placer) Park(v *flow.Job) {
	p.Withdraw(v)
	p.parked[v] = struct{}{}
}

// Withdraw implements [flow.Workers].
func (p *Placer) Withdraw(v *flow.Job) {
	p.exports.remove(v)
	p.queue.Remove(&v.Ticket)
	delete(p.parked, v)
}

// Has implements [flow.Workers].
func (p *Placer) Has(call work.Call) bool { return p.with.Pool.Has(call) }

// Stop implements [flow.Workers].
func (p *Placer) Stop(call work.Call, why work.Stop) {
	if call.Node == p.with.View.Self {
		p.with.Turn.After(func() { p.with.Pool.Stop(call, why) })
	} else {
		p.with.Post.Stop(call, why)
	}
}

// Reroute is for when what some node can run has changed.
func (p *Placer) Reroute() {
	for v := range p.parked {
		p.flow.Touch(v)
	}
	p.rerouteExports()
	p.Hear(store.AllNews)
}

// Hear takes news of other nodes.
func (p *Placer) Hear(news store.News) {
	if p.gates != nil && news&store.NewsGates != 0 {
		p.gates.doubt()
	}
	if p.with.Shared && news&store.NewsOffers != 0 {
		p.market.stale = true
	}
}

// Tick tries again what has no news of its own.
func (p *Placer) Tick() {
	p.exports.recallDue = len(p.exports.recalling) > 0
	p.Hear(store.NewsGates)
	p.dropSuspects()
	clear(p.quickness.streaks)
	if len(p.unfollowed) > 0 {
		p.countUnfollowed()
	}
}

// TakeReport frees what an execution held, and gives its outcome to the run's owner.
func (p *Placer) TakeReport(r *worker.Report) {
	ex := r.Execution
	if r.Abandoned {
		p.abandon(ex)
	} else {
		p.release(ex.Holds)
		p.with.Pool.Return(ex)
		p.pressure.noteReturn(&r.Outcome, p.with.Turn.Now)
		p.noteQuickness(r)
		if ex.Holds.Abandoned {
			p.forgetAbandoned(ex)
		}
	}
	if r.Stop.Detaches() && r.Stop != work.Stale && ex.Spec.InPod() {
		p.letGoOfPod(ex)
	}
	if r.Crashed && !ex.Spec.Isolate {
		p.with.Convict(cluster.CodeName(ex.Workflow, ex.Spec))
	}
	switch {
	case r.Late:
	case !ex.Guest && p.flow.Owns(r.RunID):
		p.flow.TakeOutcome(&r.Outcome)
	case p.with.Shared || len(p.flow.Barred) > 0:
		// A guest's outcome goes by mail even to itself, to follow the word that it took the job.
		p.with.Post.Ended(&r.Outcome)
	}
}

func (p *Placer) release(needs dispatch.Needs) {
	if p.queue.Release(needs); p.gates != nil {
		p.gates.hold(needs, -1)
	}
}

// Load is how busy a node is.
type Load struct {
	Running, Waiting, Abandoned int
	// LowMemory is true if jobs wait for want of real memory.
	LowMemory bool
}

// Load returns the node's.
func (p *Placer) Load() Load {
	running, waiting := p.queue.Running(), p.queue.Waiting()
	return Load{running, waiting, len(p.abandoned.hung), p.lowMemory && running > 0 && waiting > 0}
}

// PoolUse counts this node's running jobs of a pool.
func (p *Placer) PoolUse(name string) int { return p.queue.PoolUse(name) }
