package store

import (
	"context"
	"errors"
	"time"
)

// Patiently rides out a restart of the database, so that it fails no read.
func Patiently[T any](ctx context.Context, read func() (T, error)) (T, error) {
	giveUp := time.Now().Add(time.Minute)
	for {
		value, err := read()
		if err == nil || errors.Is(err, ErrNotFound) || time.Now().After(giveUp) {
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, errors.Join(context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
