package job

import "time"

// Skip returns an error that ends the job as [Skipped], which is how a
// workflow branches.
func Skip(reason string) error { return &SkipError{Reason: reason} }

// Snooze returns an error that frees the worker and runs the job again after d,
// without using an attempt. [Info.Snoozes] counts them.
func Snooze(d time.Duration) error { return &SnoozeError{For: d} }

// Permanent marks err as one that no retry can mend. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &RetryError{Err: err, Never: true}
}

// RetryAfter marks err so that the next attempt, if one is left, comes after d
// and not after the backoff. It returns nil for nil.
func RetryAfter(d time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &RetryError{Err: err, After: d}
}

// SkipError is the error of [Skip].
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return "skipped: " + e.Reason }

// SnoozeError is the error of [Snooze].
type SnoozeError struct{ For time.Duration }

func (e *SnoozeError) Error() string { return "snoozed for " + e.For.String() }

// RetryError is the error of [Permanent] and [RetryAfter].
type RetryError struct {
	Err   error
	Never bool
	After time.Duration
}

func (e *RetryError) Error() string { return e.Err.Error() }
func (e *RetryError) Unwrap() error { return e.Err }
