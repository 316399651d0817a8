package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	"github.com/mattn/go-sqlite3"
)

type sqlite struct{}

func (sqlite) in() string { return "IN (SELECT value FROM json_each(?))" }

func (sqlite) list(ids []int64) any {
	text, _ := json.Marshal(ids) // Integers always encode.
	return string(text)
}

// expand cuts the rows into powers of two, so that a few prepared statements
// serve any number of rows. Any error ends the whole transaction, so OR FAIL
// spares SQLite the journal with which it could undo a single statement.
func (sqlite) expand(b *bulk, rows []any) []statement {
	const mostRows = 64
	for i := range rows {
		rows[i] = plain(rows[i])
	}
	var statements []statement
	for width := len(b.columns); len(rows) > 0; {
		n := min(mostRows, 1<<(bits.Len(uint(len(rows)/width))-1))
		query := b.text(n, func() string {
			row := "(?" + strings.Repeat(",?", width-1) + ")"
			return "VALUES " + row + strings.Repeat(","+row, n-1)
		}, "INSERT INTO", "INSERT OR FAIL INTO", "UPDATE runs", "UPDATE OR FAIL runs")
		statements, rows = append(statements, statement{query, rows[:n*width]}), rows[n*width:]
	}
	return statements
}

func (sqlite) explain(err error) error {
	var cause sqlite3.Error
	if !errors.As(err, &cause) {
		return err
	}
	switch cause.Code {
	case sqlite3.ErrBusy:
		return fmt.Errorf("%w: another program holds its write lock; end that program's transaction", err)
	case sqlite3.ErrFull:
		return fmt.Errorf("%w: free some space on its disk", err)
	case sqlite3.ErrReadonly, sqlite3.ErrCantOpen:
		return fmt.Errorf("%w: this user must be able to write to the file and its folder", err)
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return fmt.Errorf("%w: restore a backup, or try the sqlite3 shell's .recover", err)
	}
	return err
}

// walLimit is the size that the write-ahead log returns to once no reader holds it.
const walLimit = 16 << 20

const busyTimeout = "PRAGMA busy_timeout = 5000"

type sqliteWriter struct {
	db   *sqlx.DB
	c    *sqlx.Conn
	lock *flock.Flock
	path string
	// waitAtSize is the size of the log from which tidy waits for readers.
	waitAtSize int64
}

func (w *sqliteWriter) conn() sqlx.QueryerContext { return w.c }

// bound sets no limit: a context that can end costs a goroutine for each
// statement, and the busy timeout already bounds the only wait.
func (*sqliteWriter) bound() (context.Context, context.CancelFunc) {
	return context.Background(), func() {}
}

func (w *sqliteWriter) begin(ctx context.Context, _ *Tx) error {
	_, err := w.c.ExecContext(ctx, "BEGIN IMMEDIATE")
	return err
}

func (w *sqliteWriter) send(ctx context.Context, statements []statement) error {
	for _, s := range statements {
		if _, err := w.c.ExecContext(ctx, s.query, s.args...); err != nil {
			return err
		}
	}
	return nil
}

func (w *sqliteWriter) commit(ctx context.Context, _ *Tx, statements []statement) error {
	err := w.send(ctx, append(statements, statement{query: "COMMIT"}))
	if err != nil {
		w.rollback(ctx)
	}
	return err
}

func (w *sqliteWriter) rollback(ctx context.Context) {
	_, _ = w.c.ExecContext(ctx, "ROLLBACK") // It fails if an error has already rolled back.
}

// tidy truncates a log that grew behind readers. Short ones that overlap would
// hold it for ever, so it waits a moment for them, with all writes held back. If
// that fails, it does not wait again until the log has grown by half.
func (w *sqliteWriter) tidy(ctx context.Context, _ time.Time) error {
	info, err := os.Stat(w.path + "-wal")
	if err != nil || info.Size() <= walLimit {
		w.waitAtSize = 0
		return err
	}
	giveUp := time.Now()
	if info.Size() >= w.waitAtSize {
		giveUp, w.waitAtSize = giveUp.Add(250*time.Millisecond), info.Size()*3/2
	}
	// SQLite's own wait is for one reader's slot, which later readers keep taking.
	_, err = w.c.ExecContext(ctx, "PRAGMA busy_timeout = 0")
	for held := true; err == nil; time.Sleep(2 * time.Millisecond) {
		err = w.c.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&held, new(int), new(int))
		if !held || !time.Now().Before(giveUp) {
			break
		}
	}
	_, restoreErr := w.c.ExecContext(ctx, busyTimeout)
	return errors.Join(err, restoreErr)
}

func (w *sqliteWriter) close() error {
	var err error
	if w.c != nil {
		err = w.c.Close()
	}
	return errors.Join(err, w.db.Close(), w.lock.Close())
}
