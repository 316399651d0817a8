package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// watch is what a writer knows of the state of its files.
type watch struct {
	guard
	// final is a loss that putting a file back cannot mend.
	final *loss
	// rescued is the file in which a deleted database was saved.
	rescued string
	// schema is SQLite's count of changes to the schema, and stamped the stamp that a transaction sees.
	schema  int
	stamped stamp
}

// checkFiles returns nil if the next start would find all that has been
// committed. If not, it saves what it can.
func (w *sqliteWriter) checkFiles(ctx context.Context) error {
	lost := w.final
	if lost == nil {
		if err := w.check(); !errors.As(err, &lost) {
			return err
		}
	}
	if lost.fate == overwritten || lost.fate == rewound {
		w.final = lost
		return lost
	}
	if _, err := os.Stat(filepath.Dir(w.lock.path)); err == nil {
		_ = w.lock.holdName() // It is only to keep a second scheduler from starting afresh.
	}
	if err := w.rescue(ctx); err != nil {
		return fmt.Errorf("%w; saving what was accepted before failed: %w", lost, err)
	}
	if w.rescued != "" {
		return fmt.Errorf("%w; all that was accepted before is saved in the backup %s", lost, w.rescued)
	}
	return lost
}

// checkLocks mends what keeps other schedulers out.
func (w *sqliteWriter) checkLocks() error {
	err := errors.Join(w.lock.holdName(), w.lock.setClaim(true))
	if errors.Is(err, ErrInUse) {
		return &loss{w.lock.path + ".lock", seized}
	}
	return err
}

// checkContent notices, inside a transaction, a restore that was made through SQLite.
func (w *sqliteWriter) checkContent(ctx context.Context, tx *Tx) error {
	schema, stamped, err := w.readVersions(ctx)
	switch {
	case err != nil:
		return err
	case stamped != w.stamped && stamped != w.pending:
		w.final = &loss{w.guard.db.path, rewound}
		return w.final
	}
	tx.Lost, w.schema, w.stamped = schema != w.schema, schema, stamped
	return nil
}

func (w *sqliteWriter) readVersions(ctx context.Context) (schema int, s stamp, err error) {
	var version int32
	err = w.c.QueryRowContext(ctx, "SELECT * FROM pragma_schema_version, pragma_user_version").Scan(&schema, &version)
	return schema, stamp(version), err
}

// rescue empties the log into the file that is open, wherever that now is. So the
// file is whole without the log, and the log is harmless to a file that has taken
// its place. A file that has no name left is then copied.
func (w *sqliteWriter) rescue(ctx context.Context) error {
	held, err := w.checkpoint(ctx, "TRUNCATE", time.Second)
	if err == nil {
		err = w.checkFile()
	}
	switch {
	case exists(w.rescued):
		return nil
	case w.guard.db.links() > 0 && held:
		return errors.New("a reader holds the write-ahead log; end its transaction")
	case w.guard.db.links() > 0:
		return err
	}
	w.rescued = ""
	folder, name := filepath.Split(w.lock.path)
	for _, folder := range []string{folder, filepath.Dir(filepath.Clean(folder)), os.TempDir()} {
		path := filepath.Join(folder, "rescued-"+timeInName()+"-"+name)
		err = writeWhole(path, func(partial string) error {
			_, err := w.c.ExecContext(ctx, "VACUUM INTO ?", partial)
			return err
		})
		if err == nil {
			w.rescued = path
			break
		}
	}
	return err
}

// abandoned keeps the writers whose files were overwritten, and so keeps them open.
// The last connection to close would copy the log into the file, and damage it.
var abandoned sync.Map
