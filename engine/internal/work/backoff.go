package work

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/workflowd/workflowd/job"
)

// MaxInterruptions in a row give up a job or a listener's call, which may well be their cause.
const MaxInterruptions = 20

// Backoff returns the delay after that many failures.
func Backoff(policy job.RetryPolicy, failures int) time.Duration {
	delay := cmp.Or(policy.Backoff, time.Second)
	longest := cmp.Or(policy.MaxBackoff, max(10*time.Minute, delay))
	for ; failures > 1 && delay < longest; failures-- {
		delay += min(delay, longest-delay)
	}
	jitter := rand.N(min(delay, longest)/4 + 1)
	if delay > longest-jitter && delay > cmp.Or(policy.Backoff, time.Second) {
		// At the cap the jitter is taken off, so that retries still spread out.
		return longest - jitter
	}
	return min(delay+jitter, longest)
}
