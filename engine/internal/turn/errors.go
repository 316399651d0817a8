package turn

import (
	"errors"
	"time"

	"github.com/workflowd/workflowd/internal/basic/refusal"
	"github.com/workflowd/workflowd/store"
)

// The kinds of refusal, which package engine exports and describes.
var (
	ErrNotFound    = errors.New("not found")
	ErrInvalid     = errors.New("invalid")
	ErrConflict    = errors.New("conflict")
	ErrForbidden   = errors.New("forbidden")
	ErrQueueFull   = errors.New("the queue is full")
	ErrUnavailable = errors.New("unavailable")
)

// ErrStopped is the refusal of a request to a scheduler that is not running.
var ErrStopped = refusal.Errorf(ErrUnavailable, "the scheduler is not running")

// ErrBusy is the error of a change that is to be tried again after a [Pause].
var ErrBusy = store.ErrBusy

// Pause is about the length of another node's transaction.
const Pause = 5 * time.Millisecond

// LongerPause returns the pause that follows one after which the lock was still held.
func LongerPause(last time.Duration) time.Duration { return min(max(2*last, Pause), 40*Pause) }

// NoSuchRun is the refusal of an id.
func NoSuchRun(id int64) error { return refusal.Errorf(ErrNotFound, "there is no run %d", id) }

// NoSuchWorkflow is the refusal of a name.
func NoSuchWorkflow(name string) error {
	return refusal.Errorf(ErrNotFound, "there is no workflow named %q", name)
}
