package store

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// standby is what a writer knows of its server's synchronous standby.
//
// A commit waits for the standby, unseen by others. But if the wait is cancelled,
// or the session or the server ends, the commit is seen although only the primary
// has it. So seeing a change proves nothing. What does is a later commit whose own
// wait ran to its end, since the standby takes commits in order.
type standby struct {
	hasStandby bool
	// confirmed is the last change that the standby is known to have.
	confirmed int64
	// unreplicated is set when the server says that it gave up a wait.
	unreplicated atomic.Bool
}

var errNotReplicated = errors.New("the wait for the synchronous standby was cancelled, and only the primary has the commit")

// notice goes by where a warning comes from, as its text is translated.
func (s *standby) notice(_ *pgconn.PgConn, n *pgconn.Notice) {
	if n.File == "syncrep.c" && n.SeverityUnlocalized == "WARNING" {
		s.unreplicated.Store(true)
	}
}

// replicate sends a batch that commits, and returns nil only if the standby has it.
func (w *postgresWriter) replicate(ctx context.Context, batch *pgx.Batch) error {
	w.unreplicated.Store(false)
	err := w.pipeline(ctx, batch)
	if err == nil && w.unreplicated.Load() {
		return errNotReplicated
	}
	return err
}

// confirm commits, if need be. Taking the lock wrote to the server's log, so even
// this commit waits for the standby.
func (w *postgresWriter) confirm(ctx context.Context) error {
	if !w.hasStandby || w.confirmed == w.seen {
		w.rollback(ctx)
		return nil
	}
	if err := w.replicate(ctx, batchOf([]statement{{query: "COMMIT"}})); err != nil {
		w.forget()
		return err
	}
	w.confirmed = w.seen
	return nil
}
