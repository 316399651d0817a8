package store

import (
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// standby is what a writer knows of its server's synchronous standby.
//
// A commit waits for the standby, unseen by others. But if the wait is cancelled,
// or the session or the server ends, the commit is seen although only the primary
// has it. So seeing a change proves nothing. What does is a later commit whose own
// wait ran to its end, since the standby takes commits in order.
type standby struct {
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
