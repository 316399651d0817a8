package cron

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// numbering is a way to count the days of the week. Quartz has 1 for Sunday, and
// crontab and Spring for Monday, so one expression means other days to each.
type numbering struct {
	who   string
	field field
	// star is what * stands for before a step, if not the whole field.
	star string
}

var (
	byQuartz  = numbering{who: "Quartz", field: quartzWeekday}
	byCrontab = numbering{who: "crontab", field: crontabWeekday}
	bySpring  = numbering{who: "Spring", field: field{name: "day-of-week", max: 7, cycle: 7, names: weekdayNames}, star: "1-7"}
)

// weekdaysBy reads a day-of-week field by a numbering.
func weekdaysBy(n numbering, text string) (d days, ok bool) {
	if n.star != "" {
		text = strings.ReplaceAll(text, "*/", n.star+"/")
	}
	d.dates = allDates
	return d, d.readWeekdaysOf(n.field, text) == nil
}

// weekdayReadings gives, for the fields of an expression with seconds, the days
// that each numbering takes its weekdays for and the Quartz expression that says
// so by name. It is empty if the numberings agree, or neither can read them.
func weekdayReadings(fields []string, other numbering) string {
	theirs, theyCan := weekdaysBy(other, fields[5])
	ours, weCan := weekdaysBy(byQuartz, fields[5])
	advise := func(d days, n numbering) string {
		named := slices.Clone(fields)
		named[3], named[5] = "?", d.spellWeekdays()
		if _, err := quartz(named); err != nil {
			return ""
		}
		return fmt.Sprintf("for %s, as %s counts, write quartz: %q", strings.TrimPrefix(d.describe(), "on "), n.who, strings.Join(named, " "))
	}
	if !theyCan || weCan && theirs == ours {
		return ""
	}
	advice := advise(theirs, other)
	if advice == "" || !weCan {
		return advice
	}
	return fmt.Sprintf("the weekdays %q can be read in two ways: %s; %s", fields[5], advice, advise(ours, byQuartz))
}

// spellWeekdays writes the day-of-week field with names, which every dialect reads alike.
func (d days) spellWeekdays() string {
	names := strings.Join(runs(d.weekdays.members(), func(n int) string { return shortName(weekdayNames[n]) }, "-"), ",")
	switch {
	case d.last:
		return names + "L"
	case d.nth > 0:
		return fmt.Sprintf("%s#%d", names, d.nth)
	}
	return names
}

// isUsualWeek reports whether the days are the working week or the weekend,
// which nobody arrives at by counting wrongly.
func (d days) isUsualWeek() bool {
	working := span(int(time.Monday), int(time.Friday))
	return d.weekdays == working || d.weekdays == allWeekdays&^working
}

// withSeconds turns the five fields of a crontab expression into Quartz's six.
func withSeconds(fields []string) []string { return append([]string{"0"}, fields...) }

// andAlso joins readings, if there are any, to the end of a message.
func andAlso(readings string) string {
	if readings == "" {
		return ""
	}
	return "; " + readings
}

// readingsOfFive is [weekdayReadings] for an expression with no seconds, if it has only weekdays.
func readingsOfFive(fields []string) string {
	if !isAnyDay(fields[2]) {
		return ""
	}
	return weekdayReadings(withSeconds(fields), byCrontab)
}
