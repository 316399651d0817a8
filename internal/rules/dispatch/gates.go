package dispatch

import (
	"cmp"
	"time"

	"github.com/workflowd/workflowd/config"
)

// gate is something that jobs hold, with the lines that wait for it.
type gate[T any] struct {
	held  int64
	aside []*line[T]
}

type pool[T any] struct {
	gate[T]
	limits config.Pool
	// starts has the latest starts, oldest first, as many as the rate allows in its span.
	starts []time.Time
}

type memory[T any] struct {
	gate[T]
	// reservedFor is the first line that did not fit. Others may take only what it leaves.
	reservedFor *line[T]
}

func (q *Queue[T]) pool(name string) *pool[T] {
	p := q.pools[name]
	if p == nil {
		p = &pool[T]{limits: q.config.Pools[name]}
		q.pools[name] = p
	}
	return p
}

func (q *Queue[T]) exclusiveGate(name string) *gate[T] {
	g := q.exclusive[name]
	if g == nil {
		g = &gate[T]{}
		q.exclusive[name] = g
	}
	return g
}

func (q *Queue[T]) countAt(g *gate[T], change int64) {
	if g.held += change; change < 0 {
		q.reopen(g)
	}
}

func (q *Queue[T]) reopen(g *gate[T]) {
	for _, l := range g.aside {
		l.aside = nil
		q.placeLine(l)
	}
	g.aside = g.aside[:0]
}

// closedGate returns what keeps the first job of l from starting, or nil.
func (q *Queue[T]) closedGate(l *line[T], now time.Time) *gate[T] {
	g := cmp.Or(q.fullGate(l.needs), q.spentRate(l.needs.Pool, now))
	switch {
	case g != nil:
	case !q.fits(l):
		return &q.memory.gate
	case q.Ask == nil || q.Ask(l.tickets.First(), l.needs, l.tickets.Len()):
		return nil
	default:
		g = &q.refused
	}
	q.unreserve(l)
	return g
}

// fits reports whether there is memory for the first job of l, and otherwise may reserve it.
func (q *Queue[T]) fits(l *line[T]) bool {
	budget, need := q.config.Memory, l.needs.Memory
	if budget == 0 || need == 0 {
		return true
	}
	if other := q.memory.reservedFor; other != nil && other.tenant == l.tenant && l.Before(other) && need <= budget {
		q.unreserve(other)
	}
	if other := q.memory.reservedFor; other != nil && other != l {
		need += other.needs.Memory
	} else if q.memory.held+need > budget && need <= budget {
		q.memory.reservedFor = l
	}
	return q.memory.held+need <= budget
}

func (q *Queue[T]) fullGate(needs Needs) *gate[T] {
	if needs.Exclusive != "" {
		if g := q.exclusiveGate(needs.Exclusive); g.held > 0 {
			return g
		}
	}
	if needs.Pool != "" {
		if p := q.pool(needs.Pool); p.limits.Slots > 0 && p.held >= int64(p.limits.Slots) {
			return &p.gate
		}
	}
	return nil
}

func (q *Queue[T]) spentRate(pool string, now time.Time) *gate[T] {
	if pool == "" {
		return nil
	}
	p := q.pool(pool)
	if rate := p.limits.Rate; rate.Starts > 0 && len(p.starts) >= rate.Starts {
		if at := p.starts[len(p.starts)-rate.Starts].Add(rate.Per); at.After(now) {
			if q.opensAt.IsZero() || at.Before(q.opensAt) {
				q.opensAt = at
			}
			return &p.gate
		}
	}
	return nil
}

func (q *Queue[T]) unreserve(l *line[T]) {
	if q.memory.reservedFor == l {
		q.memory.reservedFor = nil
		q.reopen(&q.memory.gate)
	}
}

// Started counts a start against a pool's rate. [Queue.Pop] counts its own.
func (q *Queue[T]) Started(pool string, at time.Time) {
	if pool == "" {
		return
	}
	p := q.pool(pool)
	p.starts = append(p.starts, at)
	p.starts = p.starts[max(0, len(p.starts)-p.limits.Rate.Starts):]
}

func (q *Queue[T]) reopenRates(now time.Time) {
	if q.opensAt.IsZero() || q.opensAt.After(now) {
		return
	}
	// Each pool that is still closed says so again when its line comes up.
	q.opensAt = time.Time{}
	for _, p := range q.pools {
		q.reopen(&p.gate)
	}
}

// OpensAt returns when a rate next lets a waiting job start, or the zero time.
func (q *Queue[T]) OpensAt() time.Time { return q.opensAt }

// PoolUse counts the running jobs of a pool.
func (q *Queue[T]) PoolUse(name string) int { return int(q.pool(name).held) }
