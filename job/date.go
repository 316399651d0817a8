package job

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrNoDate is the error of [ParseDate] for text that names no day.
var ErrNoDate = errors.New("write a date that exists, as in 2027-01-18")

var (
	yearLastDate = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$`)
	dayOrdinal   = regexp.MustCompile(`(?i)(\d)(?:st|nd|rd|th)\b`)

	dateSeparators = strings.NewReplacer("-", " ", "/", " ", ".", " ", ",", " ")
	dateLayouts    = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
)

// ParseDate reads a date as a workflow file has it: 2027-01-18, 2027/01/18,
// "18 Jan 2027" or "Jan 18, 2027". It returns the day's midnight in UTC. A date
// such as 01/02/2027 is refused as ambiguous.
func ParseDate(text string) (time.Time, error) {
	if m := yearLastDate.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		day, _ := strconv.Atoi(m[1])
		month, _ := strconv.Atoi(m[2])
		switch {
		case month > 12:
			day, month = month, day
		case day <= 12 && day != month:
			return time.Time{}, fmt.Errorf("the order of day and month is ambiguous; write %[1]s-%02[2]d-%02[3]d or %[1]s-%02[3]d-%02[2]d",
				m[3], day, month)
		}
		text = fmt.Sprintf("%s %d %d", m[3], month, day)
	}
	words := strings.Fields(dateSeparators.Replace(dayOrdinal.ReplaceAllString(text, "$1")))
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, strings.Join(words, " ")); err == nil {
			return date, nil
		}
	}
	return time.Time{}, ErrNoDate
}
