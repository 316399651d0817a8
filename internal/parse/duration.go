// Package parse reads durations, sizes, rates and times as people type them.
package parse

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+)\s*(\pL+)(?:,?\s+(?:and\s+)?)?`)
	bareNumber   = regexp.MustCompile(`^(?:\d+(?:\.\d+)?|\.\d+)$`)
)

// durationUnit is a multiple of a unit that time.ParseDuration knows.
type durationUnit struct {
	base  string
	times int64
}

func unitNamed(name string) (durationUnit, bool) {
	switch name {
	case "ns", "us", "µs", "μs", "ms":
		return durationUnit{name, 1}, true
	case "millisecond", "milliseconds":
		return durationUnit{"ms", 1}, true
	case "s", "sec", "secs", "second", "seconds":
		return durationUnit{"s", 1}, true
	case "m", "min", "mins", "minute", "minutes":
		return durationUnit{"m", 1}, true
	case "h", "hr", "hrs", "hour", "hours":
		return durationUnit{"h", 1}, true
	case "d", "day", "days":
		return durationUnit{"h", 24}, true
	case "w", "week", "weeks":
		return durationUnit{"h", 7 * 24}, true
	}
	return durationUnit{}, false
}

// Duration reads a length of time such as 90s, "1h 30m", 2d, 1w or "5 minutes",
// in any letter case. A day is 24 hours. It is never negative, and only 0 may
// stand without a unit.
func Duration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), " "))
	switch {
	case rest == "0":
		return 0, nil
	case bareNumber.MatchString(rest):
		return 0, fmt.Errorf("%.40q has no unit; write %.40[2]ss for seconds or %.40[2]sm for minutes", text, rest)
	case strings.HasPrefix(rest, "-"):
		return 0, fmt.Errorf("%.40q is negative, which a duration cannot be", text)
	}
	var total time.Duration
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%.40q is not a duration such as 90s, 1h 30m or 2d", text)
		}
		unit, known := unitNamed(part[2])
		if !known {
			return 0, fmt.Errorf("%.40q has the unknown unit %.40q; use ms, s, m, h, d or w", text, part[2])
		}
		d, err := time.ParseDuration(part[1] + unit.base)
		if err != nil || int64(d) > int64(math.MaxInt64-total)/unit.times {
			return 0, fmt.Errorf("%.40q is over the limit of 292 years", text)
		}
		total += d * time.Duration(unit.times)
		if rest = rest[len(part[0]):]; rest == "" {
			return total, nil
		}
	}
}
