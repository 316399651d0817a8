package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

const (
	// txLimit ends a transaction on a connection that has gone silent.
	txLimit = 2 * time.Minute
	// changesKept is how long a node may be away without having to read all afresh.
	changesKept = time.Minute
	// doubtLimit is how long a commit with no answer is inquired after.
	doubtLimit = 10 * time.Second
)

// postgresWriter spends two round trips on a transaction that reads nothing: one
// takes the lock and the changes, and one writes and commits.
type postgresWriter struct {
	db     *sqlx.DB
	c      *sqlx.Conn
	config *pgx.ConnConfig
	lease  time.Duration
	// id tells this writer's changes and notifications from those of others.
	id string
	// seen is the last change taken in, or -1 when that is unknown.
	seen   int64
	tidyAt time.Time
	standby
	primary *primary
}

func (w *postgresWriter) conn() sqlx.QueryerContext { return w.c }

func (*postgresWriter) bound() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), txLimit)
}

// pipeline sends a batch in one round trip, which database/sql cannot.
func (w *postgresWriter) pipeline(ctx context.Context, batch *pgx.Batch) (err error) {
	if w.c == nil {
		if w.c, err = w.db.Connx(ctx); err != nil {
			return err
		}
	}
	return w.c.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, batch).Close() })
}

// hangUp discards the connection, and so its transaction. The others go too, as
// their server may be the primary no longer.
func (w *postgresWriter) hangUp() {
	w.primary.doubt()
	if w.c != nil {
		_ = w.c.Raw(func(any) error { return driver.ErrBadConn }) // This is how database/sql is told to close it.
		w.c = nil
	}
}

// The settings last for the transaction, as a connection pooler needs. Every
// query of a transaction finds its rows by an index, which the planner would
// not assume of tables that are nearly empty one moment and large the next.
const configure = `SELECT set_config('idle_in_transaction_session_timeout', $1, true), set_config('lock_timeout', $2, true),
	set_config('application_name', 'workflowd writer', true), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
	set_config('plan_cache_mode', 'force_generic_plan', true),
	set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

// silenceLimit is how long either end of a transaction may say nothing.
func (w *postgresWriter) silenceLimit() time.Duration { return max(w.lease*4/5, 10*time.Second) }

// lock opens a batch that waits to become the writer.
func (w *postgresWriter) lock(lastRunID *int64) *pgx.Batch {
	milliseconds := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	batch := &pgx.Batch{}
	batch.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	batch.Queue(configure, milliseconds(w.silenceLimit()/2), milliseconds(w.lease/4))
	batch.Queue("SELECT last_run_id FROM engine FOR UPDATE").QueryRow(func(row pgx.Row) error { return row.Scan(lastRunID) })
	return batch
}

func (w *postgresWriter) begin(ctx context.Context, tx *Tx) error {
	for {
		batch := w.lock(&tx.lastRunID)
		w.queueCatchUp(batch, tx)
		// The lock times out sooner, so only a dead connection is silent for this long.
		answered, cancel := context.WithTimeout(ctx, w.silenceLimit())
		err := w.pipeline(answered, batch)
		cancel()
		if refusal, is := errors.AsType[*pgconn.PgError](err); is && refusal.Code == "55P03" { // lock_not_available
			if err = w.evictSilentNodes(ctx); err == nil {
				continue
			}
		}
		if err == nil && tx.Lost {
			err = w.checkFormat(ctx)
		}
		if err != nil {
			w.forget()
		}
		return err
	}
}

// evictSilentNodes ends the session of a node that was paused in the middle of a
// message. The server's own timeout misses that, and it would hold the lock for ever.
func (w *postgresWriter) evictSilentNodes(ctx context.Context) error {
	w.rollback(ctx)
	return w.send(ctx, []statement{{query: `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = 'workflowd writer' AND datname = current_database() AND usename = current_user
		  AND backend_xid IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite') AND state_change < clock_timestamp() - $1::interval`,
		args: []any{w.silenceLimit()}}})
}

func (w *postgresWriter) queueCatchUp(batch *pgx.Batch, tx *Tx) {
	if tx.Lost = w.seen < 0; tx.Lost {
		batch.Queue("SELECT coalesce(max(seq), 0) FROM changes").QueryRow(func(row pgx.Row) error { return row.Scan(&w.seen) })
	} else {
		batch.Queue("SELECT seq, payload FROM changes WHERE seq > $1 ORDER BY seq", w.seen).Query(func(rows pgx.Rows) error {
			var seq int64
			var payload []byte
			_, err := pgx.ForEachRow(rows, []any{&seq, &payload}, func() error {
				var changes Changes
				tx.Lost = tx.Lost || seq != w.seen+1 || json.Unmarshal(payload, &changes) != nil
				tx.Incoming.append(&changes)
				w.seen = seq
				return nil
			})
			return err
		})
	}
	batch.Queue("SELECT clock_timestamp(), current_setting('synchronous_standby_names') <> ''").
		QueryRow(func(row pgx.Row) error { return row.Scan(&tx.Now, &w.hasStandby) })
}

func batchOf(statements []statement) *pgx.Batch {
	batch := &pgx.Batch{}
	for _, s := range statements {
		batch.Queue(s.query, s.args...)
	}
	return batch
}

func (w *postgresWriter) send(ctx context.Context, statements []statement) error {
	return w.pipeline(ctx, batchOf(statements))
}

func (w *postgresWriter) commit(ctx context.Context, tx *Tx, statements []statement) (err error) {
	var payload []byte
	if tx.journals() {
		if payload, err = json.Marshal(&tx.outgoing); err != nil {
			w.forget()
			return err
		}
	}
	batch := batchOf(statements)
	batch.Queue("INSERT INTO changes VALUES ($1, clock_timestamp(), $2, $3)", w.seen+1, w.id, payload)
	batch.Queue("COMMIT")
	if tx.Publish {
		batch.Queue("SELECT pg_notify('workflowd', $1)", w.id)
	}
	if err = w.replicate(ctx, batch); err != nil {
		w.hangUp()
		if err = w.inquire(err); err != nil {
			w.forget()
			return err
		}
	}
	w.seen++
	w.confirmed = w.seen
	return nil
}

// inquire finds out whether a commit that gave an error took effect all the
// same, as it does when only the answer is lost. It returns nil if so. Taking
// the lock waits for the old session to end one way or the other, and committing
// waits for a synchronous standby to have what was seen.
func (w *postgresWriter) inquire(cause error) error {
	ctx, cancel := context.WithTimeout(context.Background(), doubtLimit)
	defer cancel()
	for {
		var landed, forgotten bool
		batch := w.lock(new(int64))
		batch.Queue(`SELECT EXISTS (SELECT 1 FROM changes WHERE seq = $1 AND writer = $2), coalesce((SELECT min(seq) FROM changes), 0) > $1`,
			w.seen+1, w.id).QueryRow(func(row pgx.Row) error { return row.Scan(&landed, &forgotten) })
		batch.Queue("COMMIT")
		switch err := w.replicate(ctx, batch); {
		case err == nil && landed:
			return nil
		case err == nil && forgotten:
			return fmt.Errorf("%w: %w", ErrInDoubt, cause)
		case err == nil:
			return cause
		}
		w.hangUp()
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrInDoubt, cause)
		}
	}
}

// ErrInDoubt is the error of a commit that may or may not have taken effect.
var ErrInDoubt = errors.New("a commit could not be confirmed, and may have taken effect")

func (w *postgresWriter) rollback(ctx context.Context) {
	if err := w.send(ctx, []statement{{query: "ROLLBACK"}}); err != nil {
		w.forget()
	}
}

// forget drops the connection, and makes the next transaction Lost: the server
// that answers next may be a standby that lacks the last commits.
func (w *postgresWriter) forget() {
	w.hangUp()
	w.seen, w.confirmed = -1, -1
}

// tidy keeps the last change, whose number the next one follows.
func (w *postgresWriter) tidy(ctx context.Context, now time.Time) error {
	if now.Before(w.tidyAt) {
		return nil
	}
	w.tidyAt = now.Add(changesKept / 4)
	ctx, cancel := context.WithTimeout(ctx, w.lease/4)
	defer cancel()
	_, err := w.db.ExecContext(ctx, `DELETE FROM changes WHERE seq IN (
		SELECT seq FROM changes WHERE at < clock_timestamp() - $1::interval AND seq < $2 FOR UPDATE SKIP LOCKED)`, changesKept, w.seen)
	return err
}

func (w *postgresWriter) close() error {
	w.hangUp()
	return w.db.Close()
}
