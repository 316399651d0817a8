package cron

import "time"

var (
	allDates    = span(1, 31)
	allWeekdays = span(0, 6)
	allMonths   = span(1, 12)
)

// days is the two day fields of an expression.
type days struct {
	// dates holds days of the month. With fromEnd, its one member counts back
	// from the last day instead: L is 0, and L-3 is 3.
	dates   set
	fromEnd bool
	// nearest moves the one date to the nearest Monday to Friday in its month (W).
	nearest bool

	// weekdays holds values of time.Weekday.
	weekdays set
	// nth keeps only that occurrence in the month (#), and last the final one (L).
	nth  int
	last bool

	// either makes a day match if one of the fields does, rather than both.
	either bool
}

// in returns the days of a month that match.
func (d days) in(year int, month time.Month) set {
	end := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
	m := monthShape{length: end.Day(), endsOn: end.Weekday()}
	if d.either {
		return (d.byDate(m) | d.byWeekday(m)) & span(1, m.length)
	}
	return d.byDate(m) & d.byWeekday(m) & span(1, m.length)
}

type monthShape struct {
	length int
	endsOn time.Weekday
}

func (m monthShape) weekday(day int) time.Weekday {
	return (m.endsOn + time.Weekday(35+day-m.length)) % 7
}

func (d days) byDate(m monthShape) set {
	if !d.fromEnd && !d.nearest {
		return d.dates
	}
	day := d.dates.first()
	if d.fromEnd {
		day = m.length - day
	}
	if day < 1 || day > m.length {
		return 0
	}
	if d.nearest {
		switch weekday := m.weekday(day); {
		case weekday == time.Saturday && day == 1:
			day += 2
		case weekday == time.Saturday:
			day--
		case weekday == time.Sunday && day == m.length:
			day -= 2
		case weekday == time.Sunday:
			day++
		}
	}
	return 1 << day
}

func (d days) byWeekday(m monthShape) set {
	// Multiplying repeats the week six times; the shift lines it up with the month.
	const sixWeeks = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	matches := d.weekdays * sixWeeks >> m.weekday(0)
	switch {
	case d.last:
		return matches & span(m.length-6, m.length)
	case d.nth > 0:
		return matches & span(7*d.nth-6, 7*d.nth)
	}
	return matches
}
