package progress

import (
	"fmt"
	"time"
)

// Duration shows d about as exactly as people care: 12ms, 1.5s, 2m05s, 3h20m, 2d4h.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d <= 0:
		return "0s"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 2*day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
}

// Seconds is [Duration] for the lengths of time in reports.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }
