package parse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/workflowd/workflowd/config"
)

var rateSeparator = regexp.MustCompile(`/|(?i: per )`)

// Rate reads a number of starts in a span of time, such as 10/s, 100/min, 5/10s
// or "3 per hour". Both are more than zero.
func Rate(text string) (config.Rate, error) {
	parts := append(rateSeparator.Split(text, 2), "")
	count, span := strings.TrimSpace(parts[0]), strings.TrimSpace(parts[1])
	if strings.IndexFunc(span, unicode.IsLetter) == 0 {
		span = "1" + span
	}
	starts, countErr := strconv.ParseInt(count, 10, 32)
	per, spanErr := Duration(span)
	switch {
	case countErr != nil || starts <= 0 || span == "" || spanErr == nil && per == 0:
		return config.Rate{}, fmt.Errorf("%.40q is not a rate: write a whole number from 1 up and a span, as in 10/s, 100/min or 5/10s", text)
	case spanErr != nil:
		return config.Rate{}, fmt.Errorf("%.40q is not a rate such as 10/s or 100/min: %w", text, spanErr)
	}
	return config.Rate{Starts: int(starts), Per: per}, nil
}
