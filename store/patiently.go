package store

import (
	"context"
	"errors"
	"time"
)

// Patiently rides out a restart of the database or a connection that has gone silent,
// so that neither fails a read, or a write that is safe to repeat.
// A try that runs out of time gives the next twice as much.
func Patiently[T any](ctx context.Context, do func(context.Context) (T, error)) (T, error) {
	giveUp := time.Now().Add(time.Minute)
	for limit := 5 * time.Second; ; {
		try, cancel := context.WithTimeout(ctx, limit)
		value, err := do(try)
		if try.Err() != nil {
			limit *= 2
		}
		if cancel(); err == nil || errors.Is(err, ErrNotFound) || time.Now().After(giveUp) {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, errors.Join(context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
