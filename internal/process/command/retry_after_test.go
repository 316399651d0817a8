package command

import (
	"errors"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

func TestRetryAfterTakesDurationsAndHeaders(t *testing.T) {
	now := time.Unix(1798761600, 0) // 2027-01-01 in UTC.
	for text, want := range map[string]time.Duration{
		"1h 30m":                        90 * time.Minute,
		"120":                           2 * time.Minute,
		"0.5":                           time.Second / 2,
		"retry-after: 30":               30 * time.Second,
		"Fri, 01 Jan 2027 00:05:00 GMT": 5 * time.Minute,
		"2027-01-01T02:00:00+01:00":     time.Hour,
		"1798761660":                    time.Minute,
		"2020-01-01T00:00:00Z":          0,
	} {
		if got, err := parseRetryAfter(text, now); got != want || err != nil {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestRetryAfterKeepsTheFailure(t *testing.T) {
	r := newRunner(t)
	for write, want := range map[string]struct {
		message string
		after   time.Duration
	}{
		`printf '30\r\n' >`: {"exit code 3: busy", 30 * time.Second},
		"echo >":            {"exit code 3: busy", 0},
		"echo soon >":       {`exit code 3: busy; WORKFLOWD_RETRY_AFTER was ignored: "soon" is not a duration`, 0},
		"mkfifo ":           {"exit code 3: busy; WORKFLOWD_RETRY_AFTER was ignored", 0},
	} {
		_, err := new(attempt).run(t.Context(), r, job.Command{Shell: write + `"$WORKFLOWD_RETRY_AFTER"; echo busy >&2; exit 3`})
		wantError(t, err, want.message)
		if advice, advised := errors.AsType[*job.RetryError](err); advised != (want.after > 0) || advised && (advice.After != want.after || advice.Never) {
			t.Errorf("%s advised %+v", write, advice)
		}
	}
}
