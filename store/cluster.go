package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Heartbeat renews a node's lease, by the database's clock. It reports false if
// the node has been given up for dead. The database must be [Reader.Shared].
func (s *Store) Heartbeat(ctx context.Context, node Ref) (bool, error) {
	result, err := s.cluster.db.ExecContext(ctx,
		"UPDATE nodes SET expires_at = clock_timestamp() + $1::interval WHERE id = $2 AND left_at IS NULL", s.cluster.lease, int64(node))
	if err != nil {
		return false, s.wrap(err)
	}
	renewed, err := result.RowsAffected()
	return renewed == 1, s.wrap(err)
}

// Listen calls changed once it is listening and after each commit that another
// node publishes, until ctx ends or the connection fails. The database must be
// [Reader.Shared].
func (s *Store) Listen(ctx context.Context, changed func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.cluster.primary.current(), cancel)()
	conn, err := pgx.ConnectConfig(ctx, s.cluster.config)
	if err != nil {
		return s.wrap(err)
	}
	return s.wrap(errors.Join(s.cluster.listen(ctx, conn, changed), conn.Close(ctx)))
}

func (w *postgresWriter) listen(ctx context.Context, conn *pgx.Conn, changed func()) error {
	if _, err := conn.Exec(ctx, "LISTEN workflowd"); err != nil {
		return err
	}
	changed()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if notification.Payload != w.id {
			changed()
		}
	}
}
