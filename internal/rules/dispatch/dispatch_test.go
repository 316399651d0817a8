package dispatch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/rules/dispatch"
)

type ticket = dispatch.Ticket[dispatch.Needs]

// model keeps by brute force what the queue keeps by its heaps.
type model struct {
	*dispatch.Queue[dispatch.Needs]
	config  *config.Config
	now     time.Time
	waiting []*ticket
	running []dispatch.Needs
	starts  []time.Time
}

func newModel(c *config.Config) *model {
	return &model{Queue: dispatch.New[dispatch.Needs](c), config: c, now: time.Unix(0, 0)}
}

func (m *model) push(needs dispatch.Needs, priority int, run int64) {
	t := &ticket{Job: needs, Priority: priority, Run: run}
	m.waiting = append(m.waiting, t)
	m.Push(t, needs)
}

// allowed reports whether a job could start without passing a limit.
func (m *model) allowed(needs dispatch.Needs) bool {
	var tenant, pool, recent int
	memory := needs.Memory
	for _, other := range m.running {
		if other.Tenant == needs.Tenant {
			tenant++
		}
		if other.Pool == needs.Pool {
			pool++
		}
		if needs.Exclusive != "" && other.Exclusive == needs.Exclusive {
			return false
		}
	}
	for _, other := range m.running {
		memory += other.Memory
	}
	limits := m.config.Pools[needs.Pool]
	for _, at := range m.starts {
		if m.now.Sub(at) < limits.Rate.Per {
			recent++
		}
	}
	within := func(n, limit int) bool { return limit == 0 || n < limit }
	return len(m.running) < m.config.Workers && within(tenant, m.config.Tenants[needs.Tenant].Slots) &&
		within(pool, limits.Slots) && within(recent, limits.Rate.Starts) && (needs.Memory == 0 || memory <= m.config.Memory)
}

// fill starts all that the queue offers, and checks each choice and the last refusal.
func (m *model) fill(t *testing.T) (started []dispatch.Needs) {
	t.Helper()
	for {
		chosen, needs := m.Pop(m.now)
		for _, other := range m.waiting {
			// A job that declares memory may be held back by a reservation, while any is in use.
			reserved := other.Job.Memory > 0 && slices.ContainsFunc(m.running, func(n dispatch.Needs) bool { return n.Memory > 0 })
			switch {
			case !m.allowed(other.Job) || reserved:
			case chosen == nil:
				t.Fatalf("a worker idles while %+v waits", other.Job)
			case other.Job.Tenant == needs.Tenant && other.Job.Memory == 0 && other.Before(chosen):
				t.Fatalf("%+v started before %+v", chosen, other)
			}
		}
		if chosen == nil {
			return started
		}
		if !m.allowed(needs) {
			t.Fatalf("%+v passes a limit", needs)
		}
		m.waiting = slices.DeleteFunc(m.waiting, func(other *ticket) bool { return other == chosen })
		m.running, started = append(m.running, needs), append(started, needs)
		if needs.Pool == "rate" {
			m.starts = append(m.starts, m.now)
		}
	}
}

func (m *model) finish(i int) {
	m.Release(m.running[i])
	m.running = slices.Delete(m.running, i, i+1)
}

func randomConfig(random *rand.Rand) *config.Config {
	return &config.Config{
		Workers: 1 + random.IntN(8), Memory: 5 + random.Int64N(6),
		Pools:   map[string]config.Pool{"slots": {Slots: 1 + random.IntN(3)}, "rate": {Slots: random.IntN(3), Rate: config.Rate{Starts: 2, Per: 5 * time.Second}}},
		Tenants: map[string]config.Tenant{"a": {Slots: random.IntN(3), Weight: 1 + random.IntN(3)}},
	}
}

func TestNoLimitIsPassedAndNoWorkerIdles(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		m := newModel(randomConfig(random))
		for range 200 {
			needs := dispatch.Needs{Tenant: pick("", "a", "b"), Pool: pick("", "", "slots", "rate"), Exclusive: pick("", "", "", "x"), Memory: max(0, random.Int64N(12)-6)}
			switch op := random.IntN(20); {
			case op < 8:
				m.push(needs, random.IntN(2), random.Int64N(5))
			case op < 18 && op != 14 && len(m.running) > 0:
				m.finish(random.IntN(len(m.running)))
			case op == 14 && len(m.waiting) > 0:
				i := random.IntN(len(m.waiting))
				m.Remove(m.waiting[i])
				m.waiting = slices.Delete(m.waiting, i, i+1)
			case op == 18:
				m.now = m.now.Add(3 * time.Second)
			case op == 19:
				m.config = randomConfig(random)
				m.Configure(m.config)
			}
			m.fill(t)
		}
	}
}

func TestTenantsShareByWeight(t *testing.T) {
	for _, workers := range []int{1, 8} {
		m := newModel(&config.Config{Workers: workers, Tenants: map[string]config.Tenant{"heavy": {Weight: 3}}})
		for range 400 {
			m.push(dispatch.Needs{Tenant: "heavy"}, 0, 2)
			m.push(dispatch.Needs{Tenant: "light"}, 9, 1)
		}
		starts := map[string]int{}
		for starts["heavy"]+starts["light"] < 400 {
			for _, needs := range m.fill(t) {
				starts[needs.Tenant]++
			}
			m.finish(0)
		}
		if starts["light"] < 98 || starts["light"] > 102 {
			t.Errorf("on %d workers the starts are %v, want three to one", workers, starts)
		}
	}
}

func TestSmallJobsDoNotStarveALargeOne(t *testing.T) {
	m := newModel(&config.Config{Workers: 100, Memory: 4})
	for range 50 {
		m.push(dispatch.Needs{Memory: 1}, 0, 2)
	}
	m.fill(t)
	m.push(dispatch.Needs{Memory: 4}, 0, 1)
	m.push(dispatch.Needs{}, 0, 3)
	started := m.fill(t)
	for range 4 {
		m.finish(0)
		started = append(started, m.fill(t)...)
	}
	if want := []dispatch.Needs{{}, {Memory: 4}}; !slices.Equal(started, want) {
		t.Errorf("started %v, want %v", started, want)
	}
}

func BenchmarkChoice(b *testing.B) {
	for _, waiting := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			q := dispatch.New[dispatch.Needs](&config.Config{})
			for i := range waiting {
				q.Push(&ticket{Remaining: rand.N(time.Hour)}, dispatch.Needs{Tenant: fmt.Sprint(i % 10)})
			}
			for b.Loop() {
				t, needs := q.Pop(time.Time{})
				q.Release(needs)
				t.Remaining = rand.N(time.Hour)
				q.Push(t, needs)
			}
		})
	}
}
