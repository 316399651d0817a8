package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

// applicationID marks a SQLite file as workflowd's. It spells "wfld".
const applicationID = 0x77666c64

// pageSize is small because a commit writes whole pages, and a hand-off is one commit.
const pageSize = 2048

var (
	errForeign  = errors.New("it is not a workflowd database, and was left as it is; choose another file")
	errNoFolder = errors.New("its folder does not exist")
)

// ErrInUse is the error of opening a SQLite file that another scheduler has open.
var ErrInUse = errors.New("another workflowd process is using it; start runs on that one with `workflowd start`, " +
	"read it with `workflowd status --db`, choose another file, or share a PostgreSQL database")

func openSQLite(ctx context.Context, name string) (*Store, error) {
	r, err := sqliteReader(name)
	if err != nil {
		return nil, err
	}
	w, err := lockSQLite(ctx, name)
	if err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	s := &Store{Reader: r, writer: w}
	if err := w.prepare(ctx); err != nil {
		return nil, errors.Join(r.wrap(err), s.Close())
	}
	return s, nil
}

func openSQLiteReader(ctx context.Context, name string) (*Reader, error) {
	r, err := sqliteReader(name)
	if err != nil {
		return nil, err
	}
	empty, err := identify(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errors.New("there is no such file")
	case empty:
		err = errForeign
	}
	if err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	return r, nil
}

// notAPath matches SQLite's special names, and what looks like a URL or a
// connection string, however mistyped. That may hold a password, so it must reach
// no message and name no file.
var notAPath = regexp.MustCompile(`(?i)^$|^:memory:$|^file:|://|:[^/]*@|password\s*=`)

// sqliteReader makes the pool of readers, which connects when it is first used.
func sqliteReader(name string) (*Reader, error) {
	if notAPath.MatchString(name) {
		return nil, errors.New("the database must be the path of a file, or a URL that begins with postgres://")
	}
	db, err := connectSQLite(name, "mode=rw&_query_only=true&_stmt_cache_size=32")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(readers)
	db.SetMaxIdleConns(readers)
	return &Reader{db: db, dialect: sqlite{}, name: name}, nil
}

// readers bounds the connections that read.
const readers = 8

func connectSQLite(name, options string) (*sqlx.DB, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	// database/sql never shares a connection, so SQLite's own mutexes can go.
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "_mutex=no&_synchronous=FULL&_busy_timeout=5000&" + options}
	return sqlx.Open("sqlite3", uri.String())
}

// lockSQLite makes this process the file's only scheduler, and creates the file
// if it is absent.
func lockSQLite(ctx context.Context, name string) (*sqliteWriter, error) {
	_, err := identify(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = createPrivate(name)
	}
	if err != nil {
		return nil, err
	}
	// SQLite would quietly open it for reading, and leave a log that is read-only too.
	if err := unix.Access(name, unix.W_OK); err != nil {
		return nil, fmt.Errorf("%w: this user must be able to write to the file and its folder", err)
	}
	lock, path, err := lockFile(name)
	if err != nil {
		return nil, err
	}
	db, err := connectSQLite(path, "mode=rw&_txlock=immediate&_stmt_cache_size=128")
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	db.SetMaxOpenConns(1)
	return &sqliteWriter{db: db, lock: lock, path: path}, nil
}

// createPrivate makes an empty file, whose mode SQLite gives to its logs as well.
func createPrivate(name string) error {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoFolder
	} else if err != nil {
		return err
	}
	return file.Close()
}

// lockFile keeps other schedulers from a file that exists, by whichever symbolic
// links they come. It returns the file's real path.
func lockFile(name string) (lock *flock.Flock, path string, err error) {
	if path, err = filepath.Abs(name); err != nil {
		return nil, "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, "", err
	}
	lock = flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrInUse
	}
	return lock, path, err
}

// identify refuses another program's file without touching it or its logs, as an
// ordinary connection would. It reads through SQLite all the same, because
// closing the file in any other way drops every lock that this process has on it.
func identify(ctx context.Context, name string) (empty bool, err error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New("it is not a file; name one, such as workflowd.db")
	case info.Size() == 0:
		return true, nil
	}
	db, err := connectSQLite(name, "mode=ro&immutable=1")
	if err != nil {
		return false, err
	}
	defer db.Close()
	var id int
	err = db.GetContext(ctx, &id, "PRAGMA application_id")
	switch cause, _ := errors.AsType[sqlite3.Error](err); {
	case cause.Code == sqlite3.ErrCorrupt:
		// In the middle of a checkpoint a sound file looks so without its log.
		return false, nil
	case cause.Code == sqlite3.ErrNotADB || err == nil && id != applicationID:
		return false, errForeign
	}
	return false, err
}

func (w *sqliteWriter) prepare(ctx context.Context) error {
	var id, pages int
	if err := w.db.QueryRowContext(ctx, "SELECT * FROM pragma_application_id, pragma_page_count").Scan(&id, &pages); err != nil {
		return err
	}
	if id != applicationID {
		if pages > 0 {
			return errForeign
		}
		// This precedes the write-ahead log, so that the id is in the file itself.
		if _, err := w.db.ExecContext(ctx, fmt.Sprintf("PRAGMA page_size = %d; PRAGMA application_id = %d", pageSize, applicationID)); err != nil {
			return err
		}
	}
	if _, err := w.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	if err := migrate(ctx, w.db, sqlite{}); err != nil {
		return err
	}
	var err error
	if w.c, err = w.db.Connx(ctx); err != nil {
		return err
	}
	// On macOS a sync reaches the disk only with fullfsync.
	_, err = w.c.ExecContext(ctx, fmt.Sprintf("PRAGMA journal_size_limit = %d; PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON", walLimit))
	return err
}
