package place

import (
	"encoding/json"
	"slices"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/internal/basic/pqueue"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
	"github.com/workflowd/workflowd/store"
)

type offerStore interface {
	AddOffer(runID int64, name, class string, position int64, spec store.JSON)
	RecallOffers(runIDs []int64) []store.JobKey
}

// terms is all that a node goes by in choosing an offer. As JSON it names the offer's class.
type terms struct {
	Nodes      []store.Ref
	Definition string
	Needs      dispatch.Needs
	Priority   int  `json:",omitempty"`
	Visit      bool `json:",omitempty"`
}

// exports has the jobs that are meant for other nodes.
type exports struct {
	jobs    map[*flow.Job]*export
	classes map[string]*class
	// recalling has those whose offers are to be taken back.
	recalling map[*flow.Job]struct{}
	recallDue bool
	arrivals  int64
	// bytes is about how much the transaction has offered.
	bytes int
}

// class is the exports with the same terms. A few are on offer at a time, and the rest wait.
type class struct {
	name    string
	nodes   []store.Ref
	offered int
	waiting pqueue.Queue[*export]
}

type export struct {
	pqueue.Place
	job     *flow.Job
	class   *class
	arrival int64
}

// Before orders exports as their tickets.
func (e *export) Before(other *export) bool {
	return e.job.Ticket.Before(&other.job.Ticket) || !other.job.Ticket.Before(&e.job.Ticket) && e.arrival < other.arrival
}

func newExports() exports {
	return exports{jobs: map[*flow.Job]*export{}, classes: map[string]*class{}, recalling: map[*flow.Job]struct{}{}}
}

func (x *exports) add(v *flow.Job, c *class) *export {
	x.arrivals++
	x.jobs[v] = &export{job: v, class: c, arrival: x.arrivals}
	return x.jobs[v]
}

func (x *exports) remove(v *flow.Job) {
	if len(x.jobs)+len(x.recalling) == 0 {
		return
	}
	delete(x.recalling, v)
	switch e := x.jobs[v]; {
	case e == nil:
	case e.Queued():
		e.class.waiting.Remove(e)
	default:
		e.class.offered--
	}
	delete(x.jobs, v)
}

func (p *Placer) classOf(v *flow.Job, way route) *class {
	t := terms{Nodes: way.others, Definition: v.Run.Definition, Needs: v.Needs(), Priority: v.Ticket.Priority, Visit: way.visit}
	if way.here {
		t.Nodes = append(slices.Clip(t.Nodes), p.with.View.Self)
	}
	slices.Sort(t.Nodes)
	name, err := json.Marshal(t)
	p.with.Store.Fail(err)
	c := p.exports.classes[string(name)]
	if c == nil {
		c = &class{name: string(name), nodes: t.Nodes}
		p.exports.classes[c.name] = c
	}
	return c
}

// export lines up a job that only other nodes can run.
func (p *Placer) export(v *flow.Job, way route) {
	c := p.classOf(v, way)
	c.waiting.Put(p.exports.add(v, c))
}

// offerExports keeps about two offers open for each worker that could take them.
func (p *Placer) offerExports() {
	for name, c := range p.exports.classes {
		workers := 0
		for m := range p.with.View.Helpers {
			if slices.Contains(c.nodes, m.ID) {
				workers += m.Own.WorkerLimit()
			}
		}
		for c.waiting.Len() > 0 && c.offered < 2*workers && p.mayOfferMore() {
			e := c.waiting.First()
			c.waiting.Remove(e)
			p.offer(e)
		}
		if c.offered+c.waiting.Len() == 0 {
			delete(p.exports.classes, name)
		}
	}
	p.exports.bytes = 0
}

// mayOfferMore leaves what does not fit in this transaction for the next.
func (p *Placer) mayOfferMore() bool {
	const bytesAtOnce = 4 << 20
	full := p.exports.bytes >= bytesAtOnce
	p.with.Turn.Again = p.with.Turn.Again || full
	return !full
}

func (p *Placer) offer(e *export) {
	a := p.flow.Offer(e.job)
	a.Suspect = p.mayCrash(e.job)
	spec, err := json.Marshal(a)
	p.with.Store.Fail(err)
	p.exports.arrivals++
	p.with.Store.AddOffer(a.RunID, a.Job, e.class.name, p.exports.arrivals, spec)
	p.exports.bytes += len(spec) + len(e.class.name)
	e.class.offered++
	p.market.stale = true
}

// adoptOffer takes back an offer that another owner made, or this one before it lost its memory.
func (p *Placer) adoptOffer(v *flow.Job) {
	if p.exports.jobs[v] == nil {
		p.Recall(v)
	}
}

// Recall implements [flow.Workers].
func (p *Placer) Recall(v *flow.Job) {
	p.exports.recalling[v], p.exports.recallDue = struct{}{}, true
}

func (p *Placer) rerouteExports() {
	for v, e := range p.exports.jobs {
		if e.Queued() {
			p.flow.Touch(v)
		} else {
			p.Recall(v)
		}
	}
}

// RecallOffers takes back those that are due, and reports whether it tried. Of one
// that a node has taken, word is on its way.
func (p *Placer) RecallOffers() bool {
	x := &p.exports
	if due := x.recallDue; !due || len(x.recalling) == 0 {
		return false
	}
	x.recallDue = false
	var runs []int64
	for v := range x.recalling {
		runs = append(runs, v.Run.ID)
	}
	slices.Sort(runs)
	for _, key := range p.with.Store.RecallOffers(slices.Compact(runs)) {
		p.flow.Recalled(key.RunID, key.Job)
	}
	return true
}
