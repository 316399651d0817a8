package engine

import "github.com/workflowd/workflowd/engine/internal/turn"

// The kinds of refusal. Test for them with [errors.Is].
var (
	// ErrNotFound is a workflow, run, job or signal that does not exist.
	ErrNotFound = turn.ErrNotFound
	// ErrInvalid is input that can never be right.
	ErrInvalid = turn.ErrInvalid
	// ErrConflict is a request that does not suit the state of things, such as a
	// key that was used with other params, or a retry of a run that is running.
	ErrConflict = turn.ErrConflict
	// ErrForbidden is an answer to a signal from someone who is not among its approvers.
	ErrForbidden = turn.ErrForbidden
	// ErrQueueFull is a start that was refused for now, because too many runs are queued.
	ErrQueueFull = turn.ErrQueueFull
	// ErrUnavailable means that the database is failing or the scheduler is not running.
	ErrUnavailable = turn.ErrUnavailable
)

var errNotRunning = turn.ErrStopped
