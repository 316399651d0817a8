package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

func (w *postgresWriter) pipeline(ctx context.Context, statements []statement) error {
	return w.pipelineWith(ctx, statements, func(int) {})
}

// pipelineWith sends statements in one round trip, and calls done with the index of each that succeeds.
func (w *postgresWriter) pipelineWith(ctx context.Context, statements []statement, done func(int)) error {
	if err := w.connect(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.silenceLimit()<<w.silences)
	defer cancel()
	defer context.AfterFunc(w.term, cancel)()
	err := sendBatch(ctx, w.c, statements, done)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		w.silences = min(w.silences+1, 4)
	}
	return err
}

func (w *postgresWriter) connect(ctx context.Context) (err error) {
	if w.c == nil {
		ctx, cancel := context.WithTimeout(ctx, 3*w.silenceLimit())
		defer cancel()
		w.term = w.primary.current()
		w.c, err = w.db.Connx(ctx)
	}
	return err
}

// aside runs a transaction on a connection other than the writer's, and returns the
// number that its last statement does, or zero. It is one message, which the server
// does not begin before it has all of it, so a node that freezes is left holding no lock.
func (w *postgresWriter) aside(ctx context.Context, statements string) (number int64, err error) {
	term := w.primary.current()
	c, err := w.db.Connx(ctx)
	if err != nil {
		return 0, err
	}
	err = c.Raw(func(conn any) error {
		results, err := conn.(*stdlib.Conn).Conn().PgConn().Exec(ctx, beginTransaction.query+"; "+statements+"; COMMIT").ReadAll()
		if err == nil && len(results[len(results)-2].Rows) > 0 {
			number, err = strconv.ParseInt(string(results[len(results)-2].Rows[0][0]), 10, 64)
		}
		return err
	})
	if err != nil {
		discard(c)
		refusal, _ := errors.AsType[*pgconn.PgError](err)
		demoted := refusal != nil && refusal.Code == "25006" // read_only_sql_transaction
		// What has silenced one connection has most likely silenced all.
		if term.Err() == nil && (demoted || errors.Is(ctx.Err(), context.DeadlineExceeded)) {
			w.primary.doubt()
		}
		return 0, err
	}
	return number, c.Close()
}

// sendBatch goes past database/sql, which has no pipelines.
func sendBatch(ctx context.Context, c *sqlx.Conn, statements []statement, done func(int)) error {
	batch := &pgx.Batch{QueuedQueries: make([]*pgx.QueuedQuery, 0, len(statements))}
	for i, s := range statements {
		if queued := batch.Queue(s.query, s.args...); s.scan != nil {
			queued.Query(func(r pgx.Rows) error { defer done(i); return s.scan(postgresRows{r}) })
		} else {
			queued.Exec(func(pgconn.CommandTag) error { done(i); return nil })
		}
	}
	return c.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, batch).Close() })
}

type postgresRows struct{ pgx.Rows }

func (r postgresRows) Close() error {
	r.Rows.Close()
	return r.Err()
}

func (r postgresRows) Columns() ([]string, error) {
	// The driver panics if it is asked for the fields of a query that was never answered.
	if err := r.Err(); err != nil {
		return nil, err
	}
	names := make([]string, len(r.FieldDescriptions()))
	for i, field := range r.FieldDescriptions() {
		names[i] = field.Name
	}
	return names, nil
}

func discard(c *sqlx.Conn) {
	_ = c.Raw(func(any) error { return driver.ErrBadConn }) // This is how database/sql is told to close it.
}

// hangUp discards the connection, and so its transaction. The others go too, as
// their server may be the primary no longer.
func (w *postgresWriter) hangUp() {
	if w.open = false; w.c == nil || w.term.Err() == nil {
		w.primary.doubt()
	}
	if w.c != nil {
		discard(w.c)
		w.c = nil
	}
}
