// Package parse reads durations, sizes, rates and times as people type them.
// What a param can hold is read by package job, which cannot import this one.
package parse

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/workflowd/workflowd/job"
)

// Duration reads a length of time, as [job.ParseDuration] does.
func Duration(text string) (time.Duration, error) { return job.ParseDuration(text) }

var loneM = regexp.MustCompile(`^([\d.]+)\s*m$`)

// LongDuration is [Duration] for a setting that is often months long, where 6m
// is more likely meant as months than as minutes.
func LongDuration(text string) (time.Duration, error) {
	if m := loneM.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		return 0, fmt.Errorf("%.40q is ambiguous here, since m may be minutes or months; write %.40smin for minutes, or days, as in 30d", text, m[1])
	}
	return Duration(text)
}
