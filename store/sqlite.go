package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/mattn/go-sqlite3"
)

type sqlite struct{}

func (sqlite) in() string { return "IN (SELECT value FROM json_each(?))" }

func (sqlite) lock() string { return "" }

func (sqlite) list(values any) any {
	text, _ := json.Marshal(values) // Integers and strings always encode.
	return string(text)
}

// expand cuts the rows into powers of two, so that a few prepared statements
// serve any number of rows. Any error ends the whole transaction, so OR FAIL
// spares SQLite the journal with which it could undo a single statement.
func (sqlite) expand(f *form, rows []any) []statement {
	const mostRows = 64
	var statements []statement
	var once []any
	for i, shared := range f.shared {
		if shared {
			once = append(once, plain(rows[i]))
		}
	}
	for width := len(f.columns); len(rows) > 0; {
		n := min(mostRows, 1<<(bits.Len(uint(len(rows)/width))-1))
		query := f.text(n, func() []string {
			return []string{
				"{rows}", sqliteRows(f.shared, n), "{match}", sqliteMatch(f, n),
				"INSERT INTO", "INSERT OR FAIL INTO", "UPDATE runs", "UPDATE OR FAIL runs",
			}
		})
		args := append(make([]any, 0, len(once)+n*(width-len(once))), once...)
		for row := range slices.Chunk(rows[:n*width], width) {
			for i, value := range row {
				if !f.shared[i] {
					args = append(args, plain(value))
				}
			}
		}
		statements, rows = append(statements, statement{query: query, args: args}), rows[n*width:]
	}
	return statements
}

func sqliteRows(shared []bool, n int) string {
	var columns []string
	varying := 0
	for _, is := range shared {
		if is {
			columns = append(columns, "?")
		} else {
			varying++
			columns = append(columns, fmt.Sprint("column", varying))
		}
	}
	row := "(?" + strings.Repeat(",?", varying-1) + ")"
	values := "VALUES " + row + strings.Repeat(","+row, n-1)
	if varying == len(shared) {
		return values
	}
	// Without a WHERE, an ON CONFLICT that follows would be taken for part of a join.
	return "SELECT " + strings.Join(columns, ",") + " FROM (" + values + ") WHERE TRUE"
}

// sqliteMatch does without a subquery unless the rows differ in several columns. SQLite then deletes in one pass.
func sqliteMatch(f *form, n int) string {
	var equal, listed []string
	for i, c := range f.columns {
		if f.shared[i] {
			equal = append(equal, c.name+" = ?")
		} else {
			listed = append(listed, c.name+" IN (?"+strings.Repeat(",?", n-1)+")")
		}
	}
	if len(listed) > 1 && n > 1 {
		return fmt.Sprintf("(%s) IN (SELECT * FROM (%s))", f.names, sqliteRows(f.shared, n))
	}
	return strings.Join(append(equal, listed...), " AND ")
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
		return notWritable(err)
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return fmt.Errorf("%w: restore a backup, or try the sqlite3 shell's .recover", err)
	}
	return err
}

func notWritable(err error) error {
	return fmt.Errorf("%w: this user must be able to write to the file and its folder", err)
}

// walLimit is the size that the write-ahead log returns to once no reader holds it.
const walLimit = 16 << 20

const busyTimeout = "PRAGMA busy_timeout = 5000"

type sqliteWriter struct {
	db   *sqlx.DB
	c    *sqlx.Conn
	lock *fileLock
	// args is room for a statement's.
	args []driver.NamedValue
	watch
	// checkedAt is when a commit last found the files in place, and lockedAt when the locks were seen to.
	checkedAt, lockedAt time.Time
	// committedAt is when the last transaction ended, if it committed.
	committedAt time.Time
	// busy is true if there has been a commit since tidy was last called, and
	// unsettled if there has been one since the log was last emptied by settle.
	busy, unsettled bool
	// waitAtSize is the size of the log from which tidy waits for readers.
	waitAtSize int64
}

// checkLasts is how long a look at the files serves transactions that follow each
// other closely and acknowledge nothing. A look for each would slow a chain of jobs.
const checkLasts = 3 * time.Millisecond

func (w *sqliteWriter) begin(ctx context.Context, tx *Tx) error {
	if time.Since(w.committedAt) > checkLasts {
		if err := w.checkFiles(ctx); err != nil {
			return err
		}
	}
	if time.Since(w.lockedAt) > 10*checkLasts {
		if err := w.checkLocks(); err != nil {
			return err
		}
		w.lockedAt = time.Now()
	}
	_, err := w.c.ExecContext(ctx, "BEGIN IMMEDIATE")
	if err == nil && time.Since(w.committedAt) > checkLasts {
		if err = w.checkContent(ctx, tx); err != nil {
			w.rollback(ctx)
		}
	}
	return err
}

func (w *sqliteWriter) run(ctx context.Context, statements []statement) error {
	for _, s := range statements {
		if err := w.runOne(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *sqliteWriter) runOne(ctx context.Context, s statement) error {
	if s.scan == nil {
		return w.write(ctx, s)
	}
	rows, err := w.c.QueryContext(ctx, s.query, s.args...)
	if err != nil {
		return err
	}
	return errors.Join(s.scan(rows), rows.Err(), rows.Close())
}

// write goes past database/sql, which would make a new list of each statement's thousand arguments.
func (w *sqliteWriter) write(ctx context.Context, s statement) error {
	w.args = w.args[:0]
	defer func() { clear(w.args) }()
	for i, arg := range s.args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return err
		}
		w.args = append(w.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return w.c.Raw(func(conn any) error {
		_, err := conn.(driver.ExecerContext).ExecContext(ctx, s.query, w.args)
		return err
	})
}

// commit looks at the files after it, since they may be lost at any moment before.
func (w *sqliteWriter) commit(ctx context.Context, tx *Tx) error {
	statements := tx.unsent
	if w.committedAt = (time.Time{}); w.stamped != w.pending {
		statements = append(statements, w.pending.statement())
	}
	if err := w.run(ctx, append(statements, statement{query: "COMMIT"})); err != nil {
		w.rollback(ctx)
		return err
	}
	w.stamped, w.busy = w.pending, true
	now := time.Now()
	if !tx.Unacknowledged || now.Sub(w.checkedAt) > checkLasts {
		if err := w.checkFiles(ctx); err != nil {
			return fmt.Errorf("%w: %w", ErrInDoubt, err)
		}
		w.checkedAt = now
	}
	w.committedAt = now
	return nil
}

func (w *sqliteWriter) confirm(ctx context.Context, _ *Tx) error {
	w.rollback(ctx)
	return w.checkFiles(ctx)
}

func (w *sqliteWriter) rollback(ctx context.Context) {
	_, _ = w.c.ExecContext(ctx, "ROLLBACK") // It fails if an error has already rolled back.
}

// close returns the loss of the files, if they are lost.
func (w *sqliteWriter) close() (err error) {
	if w.index.handle != nil {
		if err = w.checkFiles(context.Background()); w.final != nil && w.final.fate == overwritten {
			abandoned.Store(w, nil)
			return err
		}
	}
	if w.c != nil {
		err = errors.Join(err, w.c.Close())
	}
	w.guard.close()
	return errors.Join(err, w.db.Close(), w.lock.close())
}
