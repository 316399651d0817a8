// Package cron reads Quartz and crontab(5) expressions, finds the clock readings
// that they match, and puts them into words.
//
// An expression knows nothing of time zones: it matches what a clock shows.
// Package timetable turns those readings into instants.
package cron

import (
	"math/bits"
	"slices"
	"time"
)

const (
	firstYear = 1970
	lastYear  = 9999
	// quartzHorizon ends a year field that names no last year. Quartz stops a
	// hundred years after its process starts; with no clock, we count from 2027.
	quartzHorizon = 2127
	// longestWait exceeds the years between any two matches of an expression
	// with no year field. The rarest, a 29 February on a given weekday, takes 40.
	longestWait = 41
)

// Expression is a parsed expression of either dialect. It is safe for
// concurrent use.
type Expression struct {
	seconds, minutes, hours, months set
	days                            days
	// years is sorted, and nil if every year matches.
	years []int
	// horizon is the last year that is searched.
	horizon int
	notes   []string
}

// Next returns the first clock reading that matches and is not before from.
// Readings are carried as times in UTC, where every day has 24 hours.
func (e *Expression) Next(from time.Time) (time.Time, bool) {
	from = from.UTC().Add(time.Second - time.Nanosecond)
	year, month, day := from.Date()
	clock, today := e.nextClock(from.Clock())
	if !today {
		day++
	}
	date, ok := e.nextDate(year, int(month), day)
	if !ok {
		return time.Time{}, false
	}
	if date.After(from) {
		clock, _ = e.nextClock(0, 0, 0)
	}
	return date.Add(clock), true
}

// EveryHour reports whether the hour field matches all 24 hours.
func (e *Expression) EveryHour() bool { return e.hours == span(0, 23) }

// nextClock returns the first matching time of day from the given one on.
func (e *Expression) nextClock(hour, minute, second int) (time.Duration, bool) {
	s, ok := e.seconds.from(second)
	if !ok {
		minute++
	}
	m, ok := e.minutes.from(minute)
	if !ok {
		hour++
	}
	h, ok := e.hours.from(hour)
	if h != hour {
		m = e.minutes.first()
	}
	if h != hour || m != minute {
		s = e.seconds.first()
	}
	return time.Duration(h*3600+m*60+s) * time.Second, ok
}

// nextDate returns the midnight of the first matching date from the given one on.
func (e *Expression) nextDate(year, month, day int) (time.Time, bool) {
	if year < firstYear {
		year, month, day = firstYear, 1, 1
	}
	for giveUp := year + longestWait; year <= e.horizon; year, month, day = year+1, 1, 1 {
		if e.years != nil {
			i, listed := slices.BinarySearch(e.years, year)
			if i == len(e.years) {
				break
			}
			if !listed {
				year, month, day = e.years[i], 1, 1
			}
		} else if year > giveUp {
			break
		}
		for ; month <= 12; month, day = month+1, 1 {
			if !e.months.has(month) {
				continue
			}
			if d, ok := e.days.in(year, time.Month(month)).from(day); ok {
				return time.Date(year, time.Month(month), d, 0, 0, 0, 0, time.UTC), true
			}
		}
	}
	return time.Time{}, false
}

// set holds numbers from 0 to 63.
type set uint64

// span returns the numbers from lo to hi, both included.
func span(lo, hi int) set { return (1<<(hi+1) - 1) &^ (1<<lo - 1) }

func (s set) has(n int) bool { return s>>n&1 == 1 }
func (s set) first() int     { return bits.TrailingZeros64(uint64(s)) }
func (s set) size() int      { return bits.OnesCount64(uint64(s)) }

// from returns the least member that is n or more, or else the least of all and false.
func (s set) from(n int) (int, bool) {
	if rest := s >> n << n; rest != 0 {
		return rest.first(), true
	}
	return s.first(), false
}

func (s set) members() []int {
	members := make([]int, 0, s.size())
	for ; s != 0; s &= s - 1 {
		members = append(members, s.first())
	}
	return members
}
