package worker

import (
	"context"
	"time"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/job"
)

// withTimeout returns a context that ends when the job has had its time. A command
// is given as long again as it has waited for its log. A function was told its
// deadline, which therefore cannot move.
func (ex *Execution) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if ex.Spec.Kind() != job.KindCommand {
		return context.WithTimeoutCause(ctx, ex.timeout, work.TimedOut)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	go func() {
		for left := ex.timeout; left > 0; left = ex.timeout + ex.log.delay() - time.Since(began) {
			select {
			case <-time.After(max(left, time.Millisecond)):
			case <-ctx.Done():
				return
			}
		}
		cancel(work.TimedOut)
	}()
	return ctx, func() { cancel(nil) }
}
