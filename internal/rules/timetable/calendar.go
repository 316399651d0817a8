package timetable

import (
	"fmt"
	"slices"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/job"
)

// leapYear has every day that a yearly date can name.
const leapYear = 2000

// calendar is a config.Calendar, arranged for look-ups, with a schedule's policy.
type calendar struct {
	dates    []date       // sorted
	yearly   [13][32]bool // by month and day
	weekdays [7]bool      // by time.Weekday
	daily    []clockRange // none passes midnight
	// shut is set if nothing at all is left open.
	shut bool
	// step is the way that a slot on an excluded day moves: -1, +1, or 0 to skip it.
	step date
}

// clockRange is the times of day from from until before to.
type clockRange struct{ from, to reading }

func newCalendar(source config.Calendar, policy job.ExcludedPolicy) (*calendar, error) {
	c := &calendar{dates: make([]date, 0, len(source.Exclude))}
	for _, d := range source.Exclude {
		n, exists := dateOf(d.Year, d.Month, d.Day)
		if !exists {
			return nil, fmt.Errorf("there is no date %04d-%02d-%02d", d.Year, d.Month, d.Day)
		}
		c.dates = append(c.dates, n)
	}
	slices.Sort(c.dates)
	yearlyDays := 0
	for _, d := range source.Yearly {
		if _, exists := dateOf(leapYear, d.Month, d.Day); !exists {
			return nil, fmt.Errorf("no year has the date %02d-%02d", d.Month, d.Day)
		}
		if !c.yearly[d.Month][d.Day] {
			c.yearly[d.Month][d.Day] = true
			yearlyDays++
		}
	}
	for _, weekday := range source.Weekdays {
		if weekday < time.Sunday || weekday > time.Saturday {
			return nil, fmt.Errorf("there is no weekday %d", weekday)
		}
		c.weekdays[weekday] = true
	}
	for _, r := range source.Daily {
		from, to := reading(r.From.Microseconds()), reading(r.To.Microseconds())
		switch {
		case min(from, to) < 0 || max(from, to) > day || from == to:
			return nil, fmt.Errorf("a daily range needs two different times between 00:00 and 24:00, not %s and %s", r.From, r.To)
		case from < to:
			c.daily = append(c.daily, clockRange{from, to})
		default:
			c.daily = append(c.daily, clockRange{from, day}, clockRange{0, to})
		}
	}

	c.shut = yearlyDays == 366 || !slices.Contains(c.weekdays[:], false) || c.excludesAllHours()
	switch {
	case c.shut:
	case policy == job.ExcludedBefore:
		c.step = -1
	case policy == job.ExcludedAfter:
		c.step = +1
	}
	return c, nil
}

func dateOf(year int, month time.Month, dayOfMonth int) (_ date, exists bool) {
	t := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	return reading(t.UnixMicro()).date(), t.Month() == month && t.Day() == dayOfMonth
}

func (c *calendar) excludesDate(d date) bool {
	t := d.midnight().time()
	if c.weekdays[t.Weekday()] {
		return true
	}
	_, month, dayOfMonth := t.Date()
	_, listed := slices.BinarySearch(c.dates, d)
	return listed || c.yearly[month][dayOfMonth]
}

// excludesClock says whether a time of day is in a daily range, and a later
// time until which the answer holds.
func (c *calendar) excludesClock(clock reading) (excluded bool, until reading) {
	until = day
	for _, r := range c.daily {
		if r.from > clock {
			until = min(until, r.from)
		} else if clock < r.to {
			return true, r.to
		}
	}
	return false, until
}

func (c *calendar) excludesAllHours() bool {
	excluded := true
	for clock := reading(0); excluded && clock < day; {
		excluded, clock = c.excludesClock(clock)
	}
	return excluded
}

// fate is what a calendar does with a slot.
type fate int

const (
	fires fate = iota
	skips
)

// fateAt returns the fate of a slot at r, and a later reading until which it holds.
func (c *calendar) fateAt(r reading) (_ fate, until reading) {
	d := r.date()
	if c.excludesDate(d) {
		return skips, (d + 1).midnight()
	}
	excluded, clock := c.excludesClock(r.clock())
	if excluded {
		return skips, d.midnight() + clock
	}
	return fires, d.midnight() + clock
}

// businessDay returns the nearest day that is not excluded, going from d by step.
// The calendar must not be shut.
func (c *calendar) businessDay(d, step date) date {
	for c.excludesDate(d) {
		d += step
	}
	return d
}
