package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/workflowd/workflowd/store"
)

type actorKey struct{}

type actor struct {
	name   string
	groups []string
}

// WithActor names who is behind the requests made with the context. The name is
// recorded as the starter of a run, the sender of a signal, and in the audit table.
// A signal's approvers may list the name or one of the groups.
func WithActor(ctx context.Context, name string, groups ...string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor{string(storable(name)), groups})
}

func actorOf(ctx context.Context) string {
	who, _ := ctx.Value(actorKey{}).(actor)
	return cmp.Or(who.name, "program")
}

// actsAs reports whether the context's actor has one of the names, or is in a group that has.
func actsAs(ctx context.Context, names []string) bool {
	who, _ := ctx.Value(actorKey{}).(actor)
	return slices.ContainsFunc(names, func(name string) bool { return name == actorOf(ctx) || slices.Contains(who.groups, name) })
}

// audit records an action on a run, or with no ID on its workflow.
func (st *state) audit(ctx context.Context, action string, row *store.Run, detail string) {
	st.tx.AddAudit(store.Audit{
		At: st.now, Actor: actorOf(ctx), Action: action, Detail: storable(detail),
		Workflow: store.Text(row.Workflow), Tenant: store.Text(row.Tenant), RunID: store.Ref(row.ID),
	})
}
