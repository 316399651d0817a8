package parse

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/workflowd/workflowd/config"
)

// Rate reads a number of starts in a span of time, such as 10/s, 100/min, 5/10s
// or "3 per hour". Both are more than zero.
func Rate(text string) (config.Rate, error) {
	count, span, _ := strings.Cut(strings.Replace(strings.ToLower(text), " per ", "/", 1), "/")
	span = strings.TrimSpace(span)
	if _, isUnit := unitNamed(span); isUnit {
		span = "1" + span
	}
	starts, countErr := strconv.ParseInt(strings.TrimSpace(count), 10, 32)
	per, spanErr := Duration(span)
	if countErr != nil || spanErr != nil || starts <= 0 || per == 0 {
		return config.Rate{}, fmt.Errorf("%.40q is not a rate: write a whole number from 1 up and a span, as in 10/s, 100/min or 5/10s", text)
	}
	return config.Rate{Starts: int(starts), Per: per}, nil
}
