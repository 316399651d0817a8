package timetable

import (
	"time"

	"github.com/workflowd/workflowd/internal/rules/cron"
)

// slots is the times of a schedule before its calendar and bounds are applied.
// Its searches include from, and return never if they find nothing.
type slots interface {
	next(from instant) instant
	// nextReading returns the least reading that a slot is due at. It is what
	// moves to another day, so a clock change on the excluded day does not.
	nextReading(from reading) reading
}

// pattern is the slots of an expression.
type pattern struct {
	expression *cron.Expression
	zone       zone
}

func (p pattern) next(from instant) instant { return p.zone.first(from, p.nextReading) }

func (p pattern) nextReading(from reading) reading {
	match, ok := p.expression.Next(from.time())
	if !ok {
		return never
	}
	return reading(match.UnixMicro())
}

// interval is slots that are evenly spaced in real time. At is an interval of one slot.
type interval struct {
	first, last, period instant
	zone                zone
}

// newInterval returns count slots, or endless ones if count is zero.
func newInterval(first time.Time, period time.Duration, count int, z zone) interval {
	v := interval{first: instantOf(first), last: endOfTime, period: instant(period.Microseconds()), zone: z}
	if count > 0 && count < v.count(v.first, v.last) {
		v.last = v.first + instant(count-1)*v.period
	}
	return v
}

func (v interval) next(from instant) instant {
	periods := (max(from, v.first) - v.first + v.period - 1) / v.period
	if slot := v.first + periods*v.period; slot <= v.last {
		return slot
	}
	return never
}

// count returns the number of slots between from and to, both included.
func (v interval) count(from, to instant) int {
	first := v.next(from)
	if first > to {
		return 0
	}
	return int((min(to, v.last)-first)/v.period) + 1
}

func (v interval) nextReading(from reading) reading {
	// Readings fall back when the clocks do, so the least may not be the first
	// slot's. No offset reaches a day, which bounds the eras to look at.
	least := reading(never)
	for at := v.next(instant(from) - day); at != never && reading(at-day) < least; {
		era := v.zone.eraAt(at)
		if slot := v.next(max(at, era.instant(from))); slot < era.end {
			least = min(least, era.reading(slot))
		}
		at = v.next(era.end)
	}
	return least
}

// grain divides the distance between any two slots, moved or not.
func (v interval) grain() instant {
	a, b := v.period, instant(second)
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
