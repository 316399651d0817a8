package engine

import (
	"time"

	"github.com/workflowd/workflowd/internal/memory"
)

// Advance moves the scheduler's clock, on either database, and has it look at
// what is due.
func (s *Scheduler) Advance(d time.Duration) {
	s.clock.skew.Add(d.Microseconds())
	s.inbox.raise(woken)
}

// Now is the scheduler's clock.
func (s *Scheduler) Now() time.Time { return s.clock.now().Std() }

// Tick runs the supervisor's tick.
func (s *Scheduler) Tick() { s.inbox.raise(ticked) }

// SetGauges replaces the reading of real memory. Call it before Start.
func (s *Scheduler) SetGauges(read func() []memory.Gauge) { s.gauges = read }

// Crash ends the scheduler as kill -9 would: nothing more is committed.
func (s *Scheduler) Crash() {
	s.shutdown.Do(func() { _ = s.stop() })
}

// CallsInMemory counts the listeners' calls that are owed and are not on disk alone.
func (s *Scheduler) CallsInMemory() (calls int) {
	s.notifier.mu.Lock()
	defer s.notifier.mu.Unlock()
	for _, b := range s.notifier.workflows {
		for _, line := range b.lines {
			for _, row := range line.waiting {
				calls += len(row.calls)
			}
		}
	}
	return calls
}
