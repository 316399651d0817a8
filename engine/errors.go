package engine

import (
	"errors"

	"github.com/workflowd/workflowd/internal/refusal"
)

// The kinds of refusal. Test for them with [errors.Is].
var (
	// ErrNotFound is a workflow, run, job or signal that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is input that can never be right.
	ErrInvalid = errors.New("invalid")
	// ErrConflict is a request that does not suit the state of things, such as a
	// key that was used with other params, or a retry of a run that is running.
	ErrConflict = errors.New("conflict")
	// ErrForbidden is an answer to a signal from someone who is not among its approvers.
	ErrForbidden = errors.New("forbidden")
	// ErrQueueFull is a start that was refused for now, because too many runs are queued.
	ErrQueueFull = errors.New("the queue is full")
	// ErrUnavailable means that the database is failing or the scheduler is not running.
	ErrUnavailable = errors.New("unavailable")
)

var errNotRunning = refusal.Errorf(ErrUnavailable, "the scheduler is not running")

func noSuchRun(id int64) error { return refusal.Errorf(ErrNotFound, "there is no run %d", id) }

func noSuchWorkflow(name string) error {
	return refusal.Errorf(ErrNotFound, "there is no workflow named %q", name)
}
