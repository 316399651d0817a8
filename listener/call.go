package listener

import "context"

type callIDKey struct{}

// CallID identifies a call of JobWasExecuted, RunWasExecuted, DeadlineAtRisk or
// DeadlineMissed, given its context. A call that is made again after a crash has
// the same id, and no other call has. In any other context it is empty.
func CallID(ctx context.Context) string {
	id, _ := ctx.Value(callIDKey{}).(string)
	return id
}

// WithCallID returns a context whose [CallID] is id.
func WithCallID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, callIDKey{}, id)
}
