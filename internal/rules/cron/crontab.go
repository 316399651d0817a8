package cron

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	crontabMinute  = field{name: "minute", max: 59, cycle: 60}
	crontabHour    = field{name: "hour", max: 23, cycle: 24}
	crontabDate    = field{name: "day-of-month", min: 1, max: 31, cycle: 31}
	crontabMonth   = field{name: "month", min: 1, max: 12, cycle: 12, names: monthNames}
	crontabWeekday = field{name: "day-of-week", max: 7, openEnd: 6, cycle: 7, names: weekdayNames, legend: " (0 and 7 are Sunday)"}

	nicknames = map[string]string{
		"@yearly":   "0 0 1 1 *",
		"@annually": "0 0 1 1 *",
		"@monthly":  "0 0 1 * *",
		"@weekly":   "0 0 * * 0",
		"@daily":    "0 0 * * *",
		"@midnight": "0 0 * * *",
		"@hourly":   "0 * * * *",
	}

	// commandStart matches a word that is more likely a command, or the user who
	// runs it, than a mistyped day of the week.
	commandStart = regexp.MustCompile(`^(?:[~$(\[#"']|[./]+\pL|\pL{2})`)
)

// ParseCrontab reads the five fields of a crontab(5) line (minute, hour, day of
// the month, month, day of the week), or a nickname such as @daily.
func ParseCrontab(text string) (*Expression, error) {
	fields, err := split(text)
	if err != nil {
		return nil, err
	}
	if line, ok := beforeCommand(fields); ok {
		return nil, fmt.Errorf("the line goes on past its schedule; keep only %q, and put the command under a job's run: key", line)
	}
	switch first := strings.ToLower(fields[0]); {
	case nicknames[first] != "":
		return crontab(strings.Fields(nicknames[first]))
	case first == "@reboot":
		return nil, errors.New("@reboot names no time; have the service manager run `workflowd start` instead")
	case first == "@every":
		return nil, errors.New("@every is not a crontab form; write the interval under every: instead")
	case strings.HasPrefix(first, "@"):
		return nil, fmt.Errorf("%q is not one of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly", fields[0])
	case len(fields) == 6 || len(fields) == 7:
		return nil, fmt.Errorf("a crontab expression has 5 fields, and this has %d; "+
			"if the first is for seconds, write it under quartz: instead%s", len(fields), andAlso(weekdayReadings(fields, bySpring)))
	case len(fields) != 5:
		return nil, fmt.Errorf("a crontab expression has 5 fields (minute, hour, day-of-month, month and day-of-week), "+
			"and this has %d", len(fields))
	}
	return crontab(fields)
}

// beforeCommand returns the schedule of a crontab line that still has its command.
func beforeCommand(fields []string) (string, bool) {
	if len(fields) > 1 && nicknames[strings.ToLower(fields[0])] != "" {
		return fields[0], true
	}
	if len(fields) < 6 || !commandStart.MatchString(fields[5]) || fields[3] == "?" {
		return "", false
	}
	if _, err := crontab(fields[:5]); err != nil || new(days).readWeekdays(fields[5]) == nil {
		return "", false
	}
	return strings.Join(fields[:5], " "), true
}

func crontab(fields []string) (*Expression, error) {
	e := Expression{seconds: 1 << 0, horizon: lastYear}
	dates, weekdays := starFor(fields[2]), starFor(fields[4])
	var faults [5]error
	e.minutes, faults[0] = crontabMinute.set(fields[0])
	e.hours, faults[1] = crontabHour.set(fields[1])
	e.days.dates, faults[2] = crontabDate.set(dates)
	e.months, faults[3] = crontabMonth.set(fields[3])
	e.days.weekdays, faults[4] = crontabWeekday.set(weekdays)
	if faults[2] != nil && new(days).readDates(dates) == nil {
		faults[2] = crontabDate.fault(dates, errors.New("the letters L and W are Quartz forms; write the schedule under quartz: with seconds first"))
	}
	if faults[4] != nil && isQuartzForm(weekdays) {
		faults[4] = crontabWeekday.fault(weekdays,
			fmt.Errorf("the marks L and # are Quartz forms; write the schedule under quartz: with seconds first%s",
				andAlso(weekdayReadings(withSeconds(fields), byCrontab))))
	}
	if err := cmp.Or(faults[:]...); err != nil {
		return nil, err
	}

	// Vixie cron looks only at the first character, so */2 counts as unrestricted.
	e.days.either = dates[0] != '*' && weekdays[0] != '*'
	if e.days.either {
		e.notes = append(e.notes, e.eitherDayNote())
	}
	// A ? suggests that it was copied from Quartz.
	if fields[2] == "?" && !e.days.isUsualWeek() {
		if readings := readingsOfFive(fields); readings != "" {
			e.notes = append(e.notes, "crontab's count is used, but "+readings)
		}
	}
	for i, f := range []field{crontabMinute, crontabHour, crontabDate, crontabMonth} {
		_, stepText, _ := strings.Cut(fields[i], "/")
		if step, _ := number(stepText); step > f.cycle {
			e.notes = append(e.notes, fmt.Sprintf("the step in the %s field %q is longer than the field, "+
				"so only its first value matches; for an interval use every: instead", f.name, fields[i]))
		}
	}
	return &e, nil
}

// isQuartzForm reports whether a day-of-week field is valid with L or #, by either count.
func isQuartzForm(weekdays string) bool {
	_, fromSunday := weekdaysBy(byQuartz, weekdays)
	_, fromMonday := weekdaysBy(byCrontab, weekdays)
	return fromSunday || fromMonday
}

// starFor reads ? as *, as Kubernetes and other crontab readers do.
func starFor(dayField string) string {
	if dayField == "?" {
		return "*"
	}
	return dayField
}

// eitherDayNote warns of the either-day rule. People who set both fields mostly
// want something like the first Monday, so it gives the Quartz form for that.
func (e *Expression) eitherDayNote() string {
	nth := min((e.days.dates.first()+6)/7, 5)
	weekday := weekdayNames[e.days.weekdays.first()]
	return fmt.Sprintf(`both day fields are set, so, as in crontab(5), it fires when either matches: %s; `+
		`for the %s %s of the month write quartz: "0 %s %s ? %s %s#%d"`,
		e.days.describe(), nthWords[nth], weekday,
		spell(e.minutes, quartzMinute), spell(e.hours, quartzHour), spell(e.months, quartzMonth), shortName(weekday), nth)
}

// spell writes s as the text of a field.
func spell(s set, f field) string {
	if s == span(f.min, f.max) {
		return "*"
	}
	return strings.Join(runs(s.members(), strconv.Itoa, "-"), ",")
}
