package engine

import "context"

// AwaitListeners returns once this scheduler has made all the calls that it owes
// its listeners.
func (s *Scheduler) AwaitListeners(ctx context.Context) error {
	// A listener that has just been added may be owed calls from before.
	if err := s.do(ctx, func(*loop) error { return nil }); err != nil {
		return err
	}
	select {
	case <-s.notifier.WhenIdle():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return errNotRunning
	}
}
