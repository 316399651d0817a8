// Package timetable works out when a schedule fires. It reads no clock and keeps
// no state, so every node, a backfill and a preview all get the same times.
//
// An expression or an interval gives slots. A calendar then skips or moves some
// of them, and what lies between the schedule's start and end are its fires.
// Fires are whole microseconds, so that one read back from the database is equal
// to the one that was stored.
package timetable

import (
	"time"

	"github.com/workflowd/workflowd/internal/rules/cron"
	"github.com/workflowd/workflowd/job"
)

// Timetable is the fire times of one schedule. It is safe for concurrent use.
type Timetable struct {
	schedule job.Schedule
	zone     zone
	// expression is set for Quartz and Cron.
	expression *cron.Expression
	// slots is nil for After, and for an Every that has yet to be anchored.
	slots slots
	// calendar is nil if the schedule has none.
	calendar *calendar
	// start and end bound the fires, both included.
	start, end instant
}

// Anchored returns the timetable of an Every without a Start whose slots are
// first+Every, first+2*Every and so on. Until it is anchored, such a timetable
// takes the after of each call as first. Any other is returned as it is.
func (t *Timetable) Anchored(first time.Time) *Timetable {
	s := t.schedule
	if s.Every == 0 || !s.Start.IsZero() {
		return t
	}
	anchored := *t
	anchored.slots = newInterval(first.Add(s.Every.Truncate(time.Microsecond)), s.Every, s.Count, t.zone)
	return &anchored
}

// Location returns the schedule's time zone.
func (t *Timetable) Location() *time.Location { return t.zone.location }

// Next returns the first fire strictly after the given time, in the schedule's
// zone, or false if there is none. A schedule of After never has one.
func (t *Timetable) Next(after time.Time) (time.Time, bool) {
	t, from, to := t.between(after, endOfTime.time())
	return t.answer(t.search(from, to, fires))
}

// Last returns the latest fire in (after, until]. Its cost grows with the
// logarithm of the distance, however many fires lie between.
func (t *Timetable) Last(after, until time.Time) (time.Time, bool) {
	t, from, to := t.between(after, until)
	latest := t.search(from, to, fires)
	for latest < to {
		middle := latest + (to-latest+1)/2
		if later := t.search(middle, to, fires); later != never {
			latest = later
		} else {
			to = middle - 1
		}
	}
	return t.answer(latest)
}

// Count returns the number of fires in (after, until], or limit if that is less.
func (t *Timetable) Count(after, until time.Time, limit int) int {
	t, from, to := t.between(after, until)
	if every, ok := t.slots.(interval); ok && t.calendar == nil {
		return max(0, min(limit, every.count(from, to)))
	}
	n := 0
	for ; n < limit; n++ {
		fire := t.search(from, to, fires)
		if fire == never {
			break
		}
		from = fire + 1
	}
	return n
}

// Excluded returns the first slots in (after, until] that the calendar skipped,
// up to limit of them. A slot that was moved to a business day is not skipped.
func (t *Timetable) Excluded(after, until time.Time, limit int) []time.Time {
	t, from, to := t.between(after, until)
	var skipped []time.Time
	for t.calendar != nil && len(skipped) < limit {
		slot := t.search(from, to, skips)
		if slot == never {
			break
		}
		skipped, from = append(skipped, slot.time().In(t.zone.location)), slot+1
	}
	return skipped
}

// between returns the timetable to search, and the part of (after, until] that
// is within the schedule's bounds, with both ends included.
func (t *Timetable) between(after, until time.Time) (_ *Timetable, from, to instant) {
	if t.slots == nil {
		t = t.Anchored(after)
	}
	return t, max(instantOf(after)+1, t.start), min(instantOf(until), t.end)
}

func (t *Timetable) answer(fire instant) (time.Time, bool) {
	if fire == never {
		return time.Time{}, false
	}
	return fire.time().In(t.zone.location), true
}
