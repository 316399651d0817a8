package engine

import (
	"log/slog"
	"sync"
	"time"

	"github.com/workflowd/workflowd/internal/basic/refusal"
)

// health is how the commit loop is faring.
type health struct {
	mu sync.Mutex
	// err is the last transaction's, and busySince is when the current one began.
	err       error
	busySince time.Time
	// troubleSince is when the first transaction after the last good one began.
	troubleSince time.Time
}

func (h *health) begin(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.busySince = now; h.troubleSince.IsZero() {
		h.troubleSince = now
	}
}

func (h *health) end(log *slog.Logger, err error) {
	h.mu.Lock()
	before := h.err
	if h.err, h.busySince = err, (time.Time{}); err == nil {
		h.troubleSince = time.Time{}
	}
	h.mu.Unlock()
	switch {
	case err != nil && (before == nil || before.Error() != err.Error()):
		log.Error("a commit failed, and will be tried again", "error", err)
	case err == nil && before != nil:
		log.Info("the database works again")
	}
}

// failingFor returns how long the loop has been trying to commit.
func (h *health) failingFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.troubleSince.IsZero() {
		return 0
	}
	return time.Since(h.troubleSince)
}

// Health returns nil if the scheduler is running and its database takes writes.
// It changes nothing and does not wait.
func (s *Scheduler) Health() error {
	stuckAfter := 3 * time.Second
	if s.store.Shared() {
		// Its jobs go on for this long, as through a restart of the server.
		stuckAfter = s.options.Lease * 3 / 5
	}
	running := s.inbox.isOpen()
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	switch waited := time.Since(s.health.busySince); {
	case !running:
		return errNotRunning
	case s.health.err != nil:
		return refusal.Errorf(ErrUnavailable, "%w", s.health.err)
	case !s.health.busySince.IsZero() && waited > stuckAfter:
		return refusal.Errorf(ErrUnavailable, "a transaction has waited %v for database %s", waited.Round(time.Second), s.store.Name())
	case !s.leased():
		return refusal.Errorf(ErrUnavailable, "this node's lease has run out")
	}
	return nil
}
