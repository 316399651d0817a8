package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
)

// fence finds a daemon of 0.1.0 whose ".lock" was deleted. The locks keep out any other.
func (l *fileLock) fence(ctx context.Context, tx *sql.Tx) error {
	var alive bool
	pid := l.otherUser()
	err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM nodes WHERE left_at IS NULL AND pid = ?)", pid).Scan(&alive)
	if alive {
		return fmt.Errorf("%w (process %d)", ErrOlderNode, pid)
	}
	return err
}

// explainInUse says so if the scheduler that has a SQLite file keeps it from being upgraded.
func explainInUse(ctx context.Context, name string) error {
	r, err := OpenReader(ctx, name)
	if err != nil {
		return ErrInUse
	}
	defer r.Close()
	if r.format < latestFormat {
		return ErrOlderNode
	}
	return ErrInUse
}

// liveLease is the refusal that names the lease which runs out last.
type liveLease struct {
	host  string
	pid   int
	until Time
	left  time.Duration
}

func (l *liveLease) Unwrap() error { return ErrOlderNode }

func (l *liveLease) Error() string {
	return fmt.Sprintf("%v (process %d on %s, whose lease has %v to run)", ErrOlderNode, l.pid, l.host, l.left.Round(100*time.Millisecond))
}

// fencePostgres takes the writer's lock, so no node joins, and holds back the
// heartbeats, so no lease that has run out is renewed.
//
// A node of 0.1.0 that was starting or paused then fails for want of its table of
// changes. A later one finds that it has been given up, and checks the format as it rejoins.
func fencePostgres(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, longTransaction+"; LOCK TABLE engine, nodes IN EXCLUSIVE MODE"); err != nil {
		return err
	}
	var lease liveLease
	var now Time
	err := tx.QueryRowContext(ctx, `SELECT host, pid, expires_at, clock_timestamp() FROM nodes
		WHERE left_at IS NULL AND expires_at > clock_timestamp() ORDER BY expires_at DESC LIMIT 1`).Scan(&lease.host, &lease.pid, &lease.until, &now)
	if !errors.Is(err, sql.ErrNoRows) {
		lease.left = lease.until.Std().Sub(now.Std())
		return cmp.Or[error](err, &lease)
	}
	_, err = tx.ExecContext(ctx, `UPDATE nodes SET left_at = clock_timestamp(), job_types = '[]', config = '{}' WHERE left_at IS NULL;
		DELETE FROM catalog`)
	return err
}

// longTransaction begins one that may take any time, and must be durable.
const longTransaction = `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;
	SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

// leaseWait covers the default lease.
const leaseWait = 15 * time.Second

// migrateAfterLeases waits out the lease of a node that was killed. A lease that is
// renewed meanwhile is a live node's.
func migrateAfterLeases(ctx context.Context, db *sqlx.DB) error {
	for until := Time(0); ; {
		err := migrate(ctx, db, postgres{}, latestFormat, fencePostgres)
		lease, refused := errors.AsType[*liveLease](err)
		if !refused || lease.left > leaseWait || until != 0 && lease.until > until {
			return err
		}
		until = lease.until
		select {
		case <-time.After(min(lease.left, 250*time.Millisecond)):
		case <-ctx.Done():
			return err
		}
	}
}

// checkFormat stops a node that has slept through an upgrade.
func (s *Store) checkFormat() error {
	ctx, cancel := context.WithTimeout(context.Background(), s.cluster.silenceLimit())
	defer cancel()
	_, err := s.readFormat(ctx)
	return s.wrap(err)
}
