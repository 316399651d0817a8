// Package dispatch chooses which ready job starts next. It runs nothing and
// reads no clock, so it is tested without either.
//
// The tenant that has the least of its weighted share goes first. Within a
// tenant the order is priority, then the run's age, then the longest remaining
// path. Jobs with the same [Needs] share a line, and a line whose first job
// cannot start is set aside until what it lacks is freed. So a blocked job
// delays no other, and a choice costs a few heap operations however many wait.
package dispatch

import (
	"cmp"
	"strings"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/basic/pqueue"
	"github.com/workflowd/workflowd/job"
)

// Needs is what a job holds while it runs, besides a worker.
type Needs struct {
	Tenant, Pool string
	// Exclusive, if not empty, names something that one job may hold at a time.
	Exclusive string
	Memory    int64
	// Labels has those that its node must have, with spaces between. So a job that only
	// some nodes can take is in a line of its own, and hides none that any could.
	Labels string `json:",omitempty"`
	// Pod is true if it runs in Kubernetes, and so takes no worker. With Rejoins its pod is there already, and it waits for none.
	Pod     bool `json:",omitempty"`
	Rejoins bool `json:",omitempty"`
	// Abandoned is true of a function that was given up, which holds no worker and no slot of a tenant.
	Abandoned bool `json:",omitempty"`
}

// NeedsOf returns the needs of a workflow's job in a tenant's run.
func NeedsOf(workflow string, j *job.Job, tenant string) Needs {
	needs := Needs{Tenant: tenant, Pool: j.Pool, Memory: j.Memory, Labels: strings.Join(j.RunsOn, " "), Pod: j.InPod()}
	if j.Exclusive {
		// No name has a bracket, so two pairs of names never join alike.
		needs.Exclusive = workflow + "[" + j.Name
	}
	return needs
}

// Ticket is a ready job's place in the queue.
type Ticket[T any] struct {
	pqueue.Place
	Job      T
	Priority int
	// Run is lower for an older run.
	Run int64
	// Remaining is the length of the longest path from the job to its run's end.
	Remaining time.Duration

	arrival uint64
	line    *line[T]
}

// Before reports whether t starts before other, of the same tenant.
func (t *Ticket[T]) Before(other *Ticket[T]) bool {
	switch {
	case t.Priority != other.Priority:
		return t.Priority > other.Priority
	case t.Run != other.Run:
		return t.Run < other.Run
	case t.Remaining != other.Remaining:
		return t.Remaining > other.Remaining
	}
	return t.arrival < other.arrival
}

// line is the tickets with the same needs. While it has any, it is in its
// tenant's queue or set aside at a gate.
type line[T any] struct {
	pqueue.Place
	needs   Needs
	tenant  *tenant[T]
	tickets pqueue.Queue[*Ticket[T]]
	// aside is the gate at which it waits, if it does.
	aside *gate[T]
}

func (l *line[T]) Before(other *line[T]) bool { return l.tickets.First().Before(other.tickets.First()) }

type tenant[T any] struct {
	pqueue.Place
	limits config.Tenant
	// running counts its workers, of which it has a share, and pods the rest of what takes its slots.
	running, pods int
	// refused is true if Ask has refused it.
	refused bool
	// turn grows with each start, more slowly for a greater weight. It shares out
	// workers that are too few for every tenant to hold one.
	turn  float64
	lines pqueue.Queue[*line[T]]
}

func (t *tenant[T]) weight() int { return cmp.Or(t.limits.Weight, 1) }

func (t *tenant[T]) full() bool {
	return t.refused || t.limits.Slots > 0 && t.running+t.pods >= t.limits.Slots
}

func (t *tenant[T]) Before(other *tenant[T]) bool {
	return cmp.Or(cmp.Compare(t.running*other.weight(), other.running*t.weight()), cmp.Compare(t.turn, other.turn)) < 0
}

// Queue holds the ready jobs that one node could start, and counts what running jobs hold.
type Queue[T any] struct {
	// Ask, if set, has the last word on a job that is about to start, and is told how
	// many wait in its line. It returns the limit that refuses the job, if one does,
	// and that limit then refuses all others until [Queue.Reconsider].
	Ask func(t *Ticket[T], needs Needs, waiting int) Limit

	config               *config.Config
	waiting, podsWaiting int
	arrivals             uint64
	turn                 float64

	lines   map[Needs]*line[T]
	tenants map[string]*tenant[T]
	// open has the tenants with a free slot and a line that is not set aside.
	open pqueue.Queue[*tenant[T]]

	workers, pods gate[T]
	pools         map[string]*gate[T]
	exclusive     map[string]*gate[T]
	memory        memory[T]
	// ajar has the gates that have room, and lines set aside. Refused has those that Ask has shut.
	ajar, refused  []*gate[T]
	refusedTenants []*tenant[T]
	opensAt        time.Time
}

// New returns an empty queue.
func New[T any](c *config.Config) *Queue[T] {
	q := &Queue[T]{lines: map[Needs]*line[T]{}, tenants: map[string]*tenant[T]{}, pools: map[string]*gate[T]{}, exclusive: map[string]*gate[T]{}}
	q.Configure(c)
	return q
}

// Configure changes the limits. Jobs that run are not disturbed.
func (q *Queue[T]) Configure(c *config.Config) {
	q.config, q.workers.limits.Slots, q.pods.limits.Slots = c, c.WorkerLimit(), c.PodLimit()
	q.unlatch(&q.workers)
	q.unlatch(&q.pods)
	for _, t := range q.tenants {
		q.open.Remove(t)
	}
	for name, t := range q.tenants {
		t.limits = c.Tenants[name]
		q.placeTenant(t)
	}
	for name, p := range q.pools {
		p.limits = c.Pools[name]
		q.unlatch(p)
	}
	q.memory.reservedFor = nil
	q.reopenMemory()
}

// Push adds a ticket that is not in the queue.
func (q *Queue[T]) Push(t *Ticket[T], needs Needs) {
	q.arrivals++
	t.arrival = q.arrivals
	q.PutBack(t, needs)
}

// PutBack is [Queue.Push] for a ticket that keeps the place which it had among its equals.
func (q *Queue[T]) PutBack(t *Ticket[T], needs Needs) {
	l := q.lines[needs]
	if l == nil {
		l = &line[T]{needs: needs, tenant: q.tenant(needs.Tenant)}
		q.lines[needs] = l
	}
	q.countWaiting(needs, 1)
	t.line = l
	l.tickets.Put(t)
	q.placeLine(l)
}

// Remove takes a ticket out, if it is in.
func (q *Queue[T]) Remove(t *Ticket[T]) {
	if !t.Queued() {
		return
	}
	q.countWaiting(t.line.needs, -1)
	t.line.tickets.Remove(t)
	q.placeLine(t.line)
	if t.line.tickets.Len() == 0 {
		q.unreserve(t.line)
	}
}

// Pop takes out the job to start now, and holds what it needs as [Queue.Hold]
// does. It returns nil if none can start.
func (q *Queue[T]) Pop(now time.Time) (*Ticket[T], Needs) { return q.pop(now, nil) }

// PopBeyond is [Queue.Pop] as if there were that many more workers. It passes over
// no job: if the one whose turn it is is not wanted, it returns nil.
func (q *Queue[T]) PopBeyond(now time.Time, extra int, wanted func(*Ticket[T], Needs) bool) (*Ticket[T], Needs) {
	q.workers.limits.Slots += extra
	defer func() { q.workers.limits.Slots -= extra }()
	q.unlatch(&q.workers)
	return q.pop(now, wanted)
}

func (q *Queue[T]) pop(now time.Time, wanted func(*Ticket[T], Needs) bool) (*Ticket[T], Needs) {
	q.reopenRates(now)
	for q.mayStartAny() {
		if q.wake(now); q.open.Len() == 0 {
			break
		}
		tenant := q.open.First()
		l := tenant.lines.First()
		if wanted != nil && !wanted(l.tickets.First(), l.needs) {
			break
		}
		if g, closed := q.closedGate(l, now); closed {
			if g != nil {
				q.setAside(l, g)
			}
			continue
		}
		t := l.tickets.First()
		q.turn = max(q.turn, tenant.turn)
		tenant.turn += 1 / float64(tenant.weight())
		q.Hold(l.needs)
		q.Started(l.needs.Pool, now)
		q.Remove(t)
		q.unreserve(l)
		return t, l.needs
	}
	return nil, Needs{}
}

// Hold counts a running job.
func (q *Queue[T]) Hold(needs Needs) { q.count(needs, 1) }

// Release undoes [Queue.Hold].
func (q *Queue[T]) Release(needs Needs) { q.count(needs, -1) }

func (q *Queue[T]) count(needs Needs, change int) {
	t := q.tenant(needs.Tenant)
	switch {
	case needs.Abandoned:
	case needs.Pod:
		t.pods += change
		q.countAt(&q.pods, change)
	default:
		t.running += change
		q.countAt(&q.workers, change)
	}
	q.placeTenant(t)
	if l := q.memory.reservedFor; l != nil && l.tenant == t && t.full() {
		q.unreserve(l)
	}
	if needs.Pool != "" {
		q.countAt(q.pool(needs.Pool), change)
	}
	if needs.Exclusive != "" {
		q.countAt(q.exclusiveGate(needs.Exclusive), change)
	}
	if q.memory.held += int64(change) * needs.Memory; change < 0 && needs.Memory > 0 {
		q.reopenMemory()
	}
}

func (q *Queue[T]) tenant(name string) *tenant[T] {
	t := q.tenants[name]
	if t == nil {
		t = &tenant[T]{limits: q.config.Tenants[name]}
		q.tenants[name] = t
	}
	return t
}

func (q *Queue[T]) placeLine(l *line[T]) {
	among := &l.tenant.lines
	if l.aside != nil {
		among = l.aside.linesOf(l.tenant)
	}
	if l.tickets.Len() > 0 {
		among.Put(l)
	} else {
		among.Remove(l)
		// There may be any number of exclusive jobs, so nothing is kept for them.
		if l.aside = nil; l.needs.Exclusive != "" {
			delete(q.lines, l.needs)
		}
	}
	q.placeTenant(l.tenant)
}

func (q *Queue[T]) placeTenant(t *tenant[T]) {
	if t.lines.Len() == 0 || t.full() {
		q.open.Remove(t)
		return
	}
	if !t.Queued() {
		// Time away earns no turns.
		t.turn = max(t.turn, q.turn)
	}
	q.open.Put(t)
}

// Waiting counts the tickets.
func (q *Queue[T]) Waiting() int { return q.waiting }
