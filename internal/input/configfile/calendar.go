package configfile

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/input/parse"
	"github.com/workflowd/workflowd/internal/input/yamlfile"
)

var calendarKeys = yamlfile.Keys[config.Calendar]{
	"exclude":  func(c *config.Calendar, v value) { c.Exclude = readEach(v, parseDate) },
	"yearly":   func(c *config.Calendar, v value) { c.Yearly = readEach(v, parseYearly) },
	"weekdays": func(c *config.Calendar, v value) { c.Weekdays = readEach(v, parseWeekday) },
	"daily":    func(c *config.Calendar, v value) { c.Daily = readEach(v, parseDailyRange) },
}

func readEach[T any](v value, read func(string) (T, error)) []T {
	var all []T
	for item := range v.Items() {
		if one, ok := yamlfile.Parse(item, read); ok {
			all = append(all, one)
		}
	}
	return all
}

func parseDate(text string) (config.Date, error) {
	t, err := parse.Time(text, time.UTC)
	if err == nil && !parse.IsDate(text) {
		err = fmt.Errorf("%q has a time of day, but only whole days can be listed here", text)
	}
	return config.Date{Year: t.Year(), Month: t.Month(), Day: t.Day()}, err
}

// parseYearly reads 12-25 or "25 Dec". With dots or slashes, half the world
// would mean the day first.
func parseYearly(text string) (config.Date, error) {
	for _, layout := range []string{"1-2", "2 Jan", "2 January", "Jan 2", "January 2"} {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return config.Date{Month: t.Month(), Day: t.Day()}, nil
		}
	}
	return config.Date{}, fmt.Errorf("%.40q is not a day of the year; write the month and then the day, as in 12-25", text)
}

func parseWeekday(text string) (time.Weekday, error) {
	typed := strings.ToLower(strings.TrimSpace(text))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(typed) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), typed) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a day of the week; list days by name, as in [sat, sun]", text)
}

var rangeSeparator = regexp.MustCompile(`\s*[-–]\s*| to `)

func parseDailyRange(text string) (config.DailyRange, error) {
	if ends := rangeSeparator.Split(strings.TrimSpace(text), 2); len(ends) == 2 {
		from, fromOK := parseClock(ends[0])
		to, toOK := parseClock(ends[1])
		switch {
		case fromOK && toOK && from == to:
			return config.DailyRange{}, fmt.Errorf("%q begins and ends at the same time; exclude whole days with weekdays", text)
		case fromOK && toOK:
			return config.DailyRange{From: from, To: to}, nil
		}
	}
	return config.DailyRange{}, fmt.Errorf("%.40q is not a span of the day such as 22:00-06:00", text)
}

// parseClock returns the time since midnight.
func parseClock(text string) (time.Duration, bool) {
	if text == "24:00" {
		return 24 * time.Hour, true
	}
	for _, layout := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(24 * time.Hour)), true
		}
	}
	return 0, false
}
