package parse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/workflowd/workflowd/job"
)

var (
	// timeOfDay matches what follows the date: the clock, then perhaps an offset.
	timeOfDay = regexp.MustCompile(`(?:T|,? (?:AT )?)(\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?)? ?[AP]M|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)` +
		` ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)

	clockLayouts  = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM", "3PM"}
	offsetLayouts = []string{"Z07:00", "Z0700", "Z07"}
)

// Time reads a time as people type it: a date such as 2027-01-18, 2027/01/18,
// "18 Jan 2027" or "Jan 18, 2027", then perhaps a time of day and an offset.
// A date alone means the start of that day.
//
// Text without an offset is read on the clock of zone (UTC if nil), by the rule
// for schedules: a time that the clocks skip is later by the length of the gap,
// and one that occurs twice is its first occurrence.
func Time(text string, zone *time.Location) (time.Time, error) {
	t, err := readTime(tidyTime(text), zone)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot read %q as a time: %w", text, err)
	}
	return t, nil
}

// End is [Time] for the end of a range: a date alone means the last moment of
// that day, however long the clocks make it.
func End(text string, zone *time.Location) (time.Time, error) {
	if !IsDate(text) {
		return Time(text, zone)
	}
	day, _ := Time(text, time.UTC)
	midnight, err := Time(day.AddDate(0, 0, 1).Format(time.DateOnly), zone)
	if err != nil { // The year 10000 has no spelling.
		return Time(text+" 23:59:59", zone)
	}
	return midnight.Add(-time.Microsecond), nil
}

// IsDate reports whether text is a date that Time accepts, with no time of day.
func IsDate(text string) bool {
	_, err := job.ParseDate(text)
	return err == nil
}

func tidyTime(text string) string {
	return strings.ToUpper(strings.Join(strings.Fields(text), " "))
}

func readTime(text string, zone *time.Location) (time.Time, error) {
	clock, offset := "00:00", ""
	if m := timeOfDay.FindStringSubmatch(text); m != nil {
		text, clock, offset = strings.TrimSuffix(text, m[0]), strings.ReplaceAll(m[1], " ", ""), m[2]
	}
	date, err := job.ParseDate(text)
	if errors.Is(err, job.ErrNoDate) {
		return time.Time{}, fmt.Errorf("%w, 2027-01-18 09:30 or 2027-01-18T09:30:00-05:00", err)
	} else if err != nil {
		return time.Time{}, err
	}
	hms, ok := firstLayout(clockLayouts, clock)
	if !ok {
		return time.Time{}, fmt.Errorf("there is no time of day %s", clock)
	}
	switch {
	case offset == "UTC" || offset == "GMT" || offset == "" && zone == nil:
		zone = time.UTC
	case offset != "":
		fixed, ok := firstLayout(offsetLayouts, offset)
		if !ok {
			return time.Time{}, fmt.Errorf("there is no offset %s", offset)
		}
		zone = fixed.Location()
	}
	return onClockOf(zone, date.Add(hms.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))), nil
}

func firstLayout(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// onClockOf returns the instant at which the clocks of zone show wall, which is
// given in UTC. time.Date will not do: across a clock change its choice depends
// on the side of Greenwich, and a skipped midnight can land on the day before.
func onClockOf(zone *time.Location, wall time.Time) time.Time {
	withOffsetAt := func(shift time.Duration) (time.Time, bool) {
		_, assumed := wall.Add(shift).In(zone).Zone()
		t := wall.Add(-time.Duration(assumed) * time.Second).In(zone)
		_, actual := t.Zone()
		return t, actual == assumed
	}
	byOld, oldHolds := withOffsetAt(-24 * time.Hour)
	if byNew, newHolds := withOffsetAt(24 * time.Hour); newHolds && !oldHolds {
		return byNew
	}
	return byOld
}
