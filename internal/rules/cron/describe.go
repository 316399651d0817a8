package cron

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// maxListedTimes is the most times of day that a description spells out.
const maxListedTimes = 6

var nthWords = [...]string{1: "first", "second", "third", "fourth", "fifth"}

// Describe puts the expression into words: "at 02:30 on Monday to Friday".
func (e *Expression) Describe() string {
	words, listed := e.listTimes()
	if !listed {
		words = e.describeClock()
	}
	if days := e.days.describe(); listed || days != "every day" {
		words += " " + days
	}
	if e.months != allMonths {
		words += " in " + series(e.months.members(), func(m int) string { return monthNames[m-1] })
	}
	if e.years != nil {
		words += " in " + describeYears(e.years)
	}
	return words
}

// Notes returns remarks on what is valid but probably not what was meant.
func (e *Expression) Notes() []string {
	notes := slices.Clone(e.notes)
	if _, ok := e.Next(time.Time{}); !ok {
		notes = append(notes, "it never fires: there is no such date")
	}
	return notes
}

func (e *Expression) listTimes() (string, bool) {
	if e.hours.size()*e.minutes.size()*e.seconds.size() > maxListedTimes {
		return "", false
	}
	var times []string
	for _, h := range e.hours.members() {
		for _, m := range e.minutes.members() {
			for _, s := range e.seconds.members() {
				clock := fmt.Sprintf("%02d:%02d", h, m)
				if e.seconds != 1<<0 {
					clock += fmt.Sprintf(":%02d", s)
				}
				times = append(times, clock)
			}
		}
	}
	return "at " + english.WordSeries(times, "and"), true
}

// describeClock goes from the smallest unit up: "at minute 5 of every 2nd hour".
func (e *Expression) describeClock() string {
	units := []struct {
		field
		values set
	}{{quartzSecond, e.seconds}, {quartzMinute, e.minutes}, {quartzHour, e.hours}}
	if e.seconds == 1<<0 {
		units = units[1:]
	}
	var words string
	var regular bool // the unit before was "every…", which implies every larger one
	for i, u := range units {
		values := u.values.members()
		step, even := evenStep(values)
		even = even && values[0] == 0 && step*len(values) == u.cycle
		var phrase string
		switch {
		case even && step == 1 && regular:
			continue
		case even && step == 1:
			phrase = "every " + u.name
		case even && i == 0:
			phrase = "every " + english.Plural(step, u.name, "")
		case even:
			phrase = "every " + humanize.Ordinal(step) + " " + u.name
		default:
			phrase = english.PluralWord(len(values), u.name, "") + " " + series(values, strconv.Itoa)
		}
		switch {
		case i > 0:
			words += " of "
		case !even:
			words = "at "
		}
		words += phrase
		regular = even
	}
	return words
}

func (d days) describe() string {
	anyDate, anyWeekday := d.dates == allDates, d.weekdays == allWeekdays
	weekdays := series(d.weekdays.members(), func(n int) string { return weekdayNames[n] })
	switch {
	case anyDate && anyWeekday, d.either && (anyDate || anyWeekday):
		return "every day"
	case d.last:
		return "on the last " + weekdays + " of the month"
	case d.nth > 0:
		return "on the " + nthWords[d.nth] + " " + weekdays + " of the month"
	case anyDate:
		return "on " + weekdays
	case anyWeekday:
		return "on " + d.describeDates()
	case d.either:
		return "on " + d.describeDates() + " and also on every " + weekdays
	}
	return "on " + d.describeDates() + " (only on " + weekdays + ")"
}

func (d days) describeDates() string {
	words := english.PluralWord(d.dates.size(), "day", "") + " " + series(d.dates.members(), strconv.Itoa)
	switch back := d.dates.first(); {
	case d.fromEnd && back == 0 && d.nearest:
		return "the last weekday of the month"
	case d.fromEnd && back == 0:
		words = "the last day"
	case d.fromEnd:
		words = "the " + humanize.Ordinal(back) + " day before the last"
	}
	if d.nearest {
		words = "the weekday nearest " + words
	}
	return words + " of the month"
}

func describeYears(years []int) string {
	step, even := evenStep(years)
	if !even || len(years) < 4 {
		return series(years, strconv.Itoa)
	}
	words := fmt.Sprintf("every year from %d", years[0])
	if step > 1 {
		words = fmt.Sprintf("every %s year from %d", humanize.Ordinal(step), years[0])
	}
	if last := years[len(years)-1]; last > quartzHorizon || last+step <= quartzHorizon {
		words += fmt.Sprintf(" to %d", last)
	}
	return words
}

// evenStep returns the distance between values, if there are several, evenly spaced.
func evenStep(values []int) (int, bool) {
	if len(values) < 2 {
		return 0, false
	}
	step := values[1] - values[0]
	for i, v := range values {
		if v != values[0]+i*step {
			return 0, false
		}
	}
	return step, true
}

// series lists sorted values in words: "1, 5 to 7 and 9".
func series(values []int, name func(int) string) string {
	return english.WordSeries(runs(values, name, " to "), "and")
}

// runs names sorted values, joining the ends of three or more in a row with to.
func runs(values []int, name func(int) string, to string) []string {
	var words []string
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[0]+n {
			n++
		}
		if n < 3 {
			words, values = append(words, name(values[0])), values[1:]
		} else {
			words, values = append(words, name(values[0])+to+name(values[n-1])), values[n:]
		}
	}
	return words
}
