package engine

import (
	"cmp"
	"context"

	"github.com/workflowd/workflowd/engine/internal/flow"
	"github.com/workflowd/workflowd/engine/internal/turn"
)

type actorKey struct{}

// WithActor names who is behind the requests made with the context. The name is
// recorded as the starter of a run, the sender of a signal, and in the audit table.
// A signal's approvers may list the name or one of the groups.
func WithActor(ctx context.Context, name string, groups ...string) context.Context {
	return context.WithValue(ctx, actorKey{}, flow.Actor{Name: string(turn.Text(name)), Groups: groups})
}

func actorOf(ctx context.Context) flow.Actor {
	who, _ := ctx.Value(actorKey{}).(flow.Actor)
	who.Name = cmp.Or(who.Name, "program")
	return who
}
