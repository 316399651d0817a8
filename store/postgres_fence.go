package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrFenced is the error of a node that may write no more: it has been given up for
// dead, or the database no longer agrees with it on what it has committed. It must
// join again, as a new node.
var ErrFenced = errors.New("this node is no longer a member, as after a pause that outlasts its lease, and must join again")

// nodeFence is a writer's copy of its node's row in fences. Each transaction begins
// by counting itself there, and fails if the row is closed or has another count. The
// lock on the row also keeps the node from being given up in the middle of one.
type nodeFence struct {
	// node is zero until the writer has joined.
	node Ref
	// token is random, and session changes with each inquiry.
	token, session, commits int64
	// unsure is true while the last commit is in doubt.
	unsure bool
}

// A pipeline goes on unless a statement fails, so a fence that is shut divides by zero.
const passFence = `WITH passed AS (UPDATE fences SET commits = commits + 1
	WHERE node_id = $1 AND token = $2 AND session = $3 AND commits = $4 AND open RETURNING 1) SELECT 1 / count(*) FROM passed`

func (f *nodeFence) pass() []statement {
	if f.node == 0 {
		return nil
	}
	return []statement{{query: passFence, args: []any{int64(f.node), f.token, f.session, f.commits}}}
}

func fenced(err error) error {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is && refusal.Code == "22012" { // division_by_zero
		return ErrFenced
	}
	return err
}

// settleDoubt reports whether the last commit landed. Locking the row waits for the
// old session to end one way or the other, the new session number shuts out a commit
// that is still on its way, and committing waits for a synchronous standby to have
// what was seen.
func (w *postgresWriter) settleDoubt(ctx context.Context) (landed bool, err error) {
	f := &w.fence
	f.session++
	var commits []int64
	w.unreplicated.Store(false)
	err = w.pipeline(ctx, []statement{beginTransaction, w.configure(), into(&commits, statement{
		query: "UPDATE fences SET session = greatest(session, $3) WHERE node_id = $1 AND token = $2 RETURNING commits", args: []any{int64(f.node), f.token, f.session},
	}), commitTransaction})
	if err == nil && w.unreplicated.Load() {
		err = errNotReplicated
	}
	if err != nil {
		w.hangUp()
		return false, err
	}
	if f.unsure = false; len(commits) == 0 || commits[0] < f.commits || commits[0] > f.commits+1 {
		return false, ErrFenced
	}
	return commits[0] > f.commits, nil
}
