package cron

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	quartzSecond  = field{name: "second", max: 59, cycle: 60, maxStep: 59}
	quartzMinute  = field{name: "minute", max: 59, cycle: 60, maxStep: 59}
	quartzHour    = field{name: "hour", max: 23, cycle: 24, maxStep: 23}
	quartzDate    = field{name: "day-of-month", min: 1, max: 31, cycle: 31, maxStep: 31}
	quartzMonth   = field{name: "month", min: 1, max: 12, cycle: 12, maxStep: 12, names: monthNames}
	quartzWeekday = field{name: "day-of-week", min: 1, max: 7, cycle: 7, maxStep: 7, names: weekdayNames,
		legend: " (in Quartz 1 is Sunday and 7 is Saturday)"}
	quartzYear = field{name: "year", min: firstYear, max: 2999, openEnd: quartzHorizon}
)

// ParseQuartz reads a Quartz expression: second, minute, hour, day of the month,
// month, day of the week (1 is Sunday) and perhaps a year.
func ParseQuartz(text string) (*Expression, error) {
	fields, err := split(text)
	if err != nil {
		return nil, err
	}
	if line, ok := beforeCommand(fields); ok {
		return nil, fmt.Errorf("this is a crontab line with its command; write cron: %q, and put the command under a job's run: key", line)
	}
	switch {
	case strings.HasPrefix(fields[0], "@"):
		return nil, fmt.Errorf("%q is a crontab form; write it under cron: instead", fields[0])
	case len(fields) == 5:
		return nil, fmt.Errorf("a Quartz expression has 6 or 7 fields, the first for seconds, and this has 5; "+
			"if it is from a crontab, write it under cron: instead%s", andAlso(readingsOfFive(fields)))
	case len(fields) < 6 || len(fields) > 7:
		return nil, fmt.Errorf("a Quartz expression has 6 or 7 fields "+
			"(second, minute, hour, day-of-month, month, day-of-week and perhaps year), and this has %d", len(fields))
	}

	e, err := quartz(fields)
	readings := weekdayReadings(fields, bySpring)
	switch {
	case readings == "":
	case err != nil && !isAnyDay(fields[3]):
		return nil, fmt.Errorf("%w; also, %s", err, readings)
	case err != nil:
		return nil, fmt.Errorf("%w; %s", notQuartz(fields), readings)
	case !e.days.isUsualWeek():
		e.notes = append(e.notes, "Quartz's count is used, but "+readings)
	}
	return e, err
}

func isAnyDay(field string) bool { return field == "*" || field == "?" }

// notQuartz says what is wrong with the day fields, without the usual cure, which
// would keep the numbers of the weekdays.
func notQuartz(fields []string) error {
	return cmp.Or(new(days).readWeekdays(fields[5]), errors.New("one of the two day fields must be ?"))
}

func quartz(fields []string) (*Expression, error) {
	e := Expression{horizon: quartzHorizon}
	var faults [7]error
	e.seconds, faults[0] = quartzSecond.set(fields[0])
	e.minutes, faults[1] = quartzMinute.set(fields[1])
	e.hours, faults[2] = quartzHour.set(fields[2])
	faults[3] = e.days.readDates(fields[3])
	e.months, faults[4] = quartzMonth.set(fields[4])
	faults[5] = e.days.readWeekdays(fields[5])
	if len(fields) == 7 {
		e.years, faults[6] = readYears(fields[6])
	}
	if err := cmp.Or(append(faults[:], oneDayField(fields[3], fields[5]))...); err != nil {
		return nil, err
	}
	if e.years != nil {
		e.horizon = lastYear
	}
	if strings.EqualFold(fields[5], "L") {
		e.notes = append(e.notes, "L alone in the day-of-week field means every Saturday; for the last Saturday of the month write SATL")
	}
	return &e, nil
}

// oneDayField enforces Quartz's rule that exactly one day field is "?".
func oneDayField(dates, weekdays string) error {
	switch {
	case dates == "?" && weekdays == "?":
		return errors.New("the day-of-month and day-of-week fields are both ?; for every day write * in one of them")
	case dates == "?" || weekdays == "?":
		return nil
	case weekdays == "*":
		return quartzWeekday.fault(weekdays, errors.New("one of the two day fields must be ?; write ? here"))
	case dates == "*":
		return quartzDate.fault(dates, errors.New("one of the two day fields must be ?; write ? here"))
	}
	return errors.New("the day-of-month and day-of-week fields are both set; write ? in one of them, or use two schedules")
}

// readDates reads the day-of-month field, with its forms L, L-n, nW, LW and L-nW.
func (d *days) readDates(text string) (err error) {
	upper := strings.ToUpper(text)
	switch {
	case text == "?":
		d.dates = allDates
		return nil
	case !strings.ContainsAny(upper, "LW"):
		d.dates, err = quartzDate.set(text)
		return err
	}
	upper, d.nearest = strings.CutSuffix(upper, "W")
	if upper == "L" {
		upper = "L-0"
	}
	upper, d.fromEnd = strings.CutPrefix(upper, "L-")
	day, ok := number(upper)
	switch {
	case !ok:
		err = errors.New("the letters L and W go with one day only, as in L, L-3, 15W, LW or L-3W; for more days use more schedules")
	case !d.fromEnd:
		_, err = quartzDate.value(upper)
	case day > 30:
		err = errors.New("the number after L- can be at most 30")
	}
	if err != nil {
		return quartzDate.fault(text, err)
	}
	d.dates = 1 << day
	return nil
}

// readWeekdays reads the day-of-week field, with its forms L, nL and n#k.
func (d *days) readWeekdays(text string) error { return d.readWeekdaysOf(quartzWeekday, text) }

// readWeekdaysOf takes the least value of f for Sunday.
func (d *days) readWeekdaysOf(f field, text string) error {
	upper := strings.ToUpper(text)
	switch {
	case text == "?":
		d.weekdays = allWeekdays
		return nil
	case upper == "L":
		d.weekdays = 1 << time.Saturday
		return nil
	case !strings.ContainsAny(upper, "L#"):
		numbers, err := f.set(text)
		d.weekdays = numbers >> f.min
		return err
	case strings.ContainsAny(upper, ",-/"):
		return f.fault(text, errors.New("the marks L and # go with one day only, as in FRIL or MON#2; for more days use more schedules"))
	}
	day, nth, numbered := strings.Cut(upper, "#")
	if !numbered {
		day, d.last = strings.CutSuffix(day, "L")
	} else if d.nth, _ = number(nth); d.nth < 1 || d.nth > 5 {
		return f.fault(text, errors.New("the number after # must be between 1 and 5"))
	}
	n, err := f.value(day)
	if err != nil {
		return f.fault(text, err)
	}
	d.weekdays = 1 << ((n - f.min) % 7)
	return nil
}

func readYears(text string) (years []int, err error) {
	if text == "*" {
		return nil, nil
	}
	listed := make([]bool, quartzYear.max-firstYear+1)
	err = quartzYear.each(text, func(year int) { listed[year-firstYear] = true })
	for i, yes := range listed {
		if yes {
			years = append(years, firstYear+i)
		}
	}
	return years, err
}
