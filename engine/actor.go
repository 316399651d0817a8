package engine

import (
	"context"

	"github.com/workflowd/workflowd/store"
)

type actorKey struct{}

// WithActor names who is behind the requests made with the context. The name is
// recorded as the starter of a run, the sender of a signal, and in the audit table.
func WithActor(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, string(storable(name)))
}

func actorOf(ctx context.Context) string {
	if name, _ := ctx.Value(actorKey{}).(string); name != "" {
		return name
	}
	return "program"
}

// audit records an action on a run, or with no ID on its workflow.
func (st *state) audit(ctx context.Context, action string, row *store.Run, detail string) {
	st.tx.AddAudit(store.Audit{
		At: st.now, Actor: actorOf(ctx), Action: action, Detail: storable(detail),
		Workflow: store.Text(row.Workflow), Tenant: store.Text(row.Tenant), RunID: store.Ref(row.ID),
	})
}
