package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
)

// applicationID marks a SQLite file as workflowd's. It spells "wfld".
const applicationID = 0x77666c64

var errForeign = errors.New("it is not a workflowd database, and was left as it is; choose another file")

// ErrInUse is the error of opening a SQLite file that another scheduler has open.
var ErrInUse = errors.New("another workflowd process is using it; start runs on that one with `workflowd start`, " +
	"read it with `workflowd status --db`, choose another file, or share a PostgreSQL database")

func openSQLite(ctx context.Context, name string) (*Store, error) {
	r, err := sqliteReader(name)
	if err != nil {
		return nil, err
	}
	w, err := lockSQLite(name)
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
	var id int
	if _, err = os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file")
	} else if err = r.db.GetContext(ctx, &id, "PRAGMA application_id"); err == nil && id != applicationID {
		err = errForeign
	}
	if err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	return r, nil
}

// sqliteReader makes the pool of readers, which connects when it is first used.
func sqliteReader(name string) (*Reader, error) {
	// What looks like a URL or a connection string may hold a password.
	if name == "" || name == ":memory:" || strings.HasPrefix(name, "file:") || strings.Contains(name, "://") || strings.Contains(name, "password=") {
		return nil, errors.New("the database must be the path of a file, or a URL that begins with postgres://")
	}
	db, err := connectSQLite(name, "_query_only=true&_stmt_cache_size=32")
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
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_mutex=no&_synchronous=FULL&_busy_timeout=5000&" + options}
	return sqlx.Open("sqlite3", uri.String())
}

// lockSQLite makes this process the file's only scheduler, and creates the file
// if it is absent.
func lockSQLite(name string) (*sqliteWriter, error) {
	path, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		path, err = name, nil
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("its folder does not exist")
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrInUse
	}
	if err := checkHeader(path); err != nil {
		return nil, errors.Join(err, os.Remove(lock.Path()), lock.Close())
	}
	db, err := connectSQLite(path, "_txlock=immediate&_stmt_cache_size=128")
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	db.SetMaxOpenConns(1)
	return &sqliteWriter{db: db, lock: lock, path: path}, nil
}

// checkHeader refuses another program's file before SQLite can touch it. Closing
// the file drops this process's SQLite locks on it, so the caller must have none.
func checkHeader(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	const idOffset = 68
	var header [idOffset + 4]byte
	switch _, err := io.ReadFull(file, header[:]); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case binary.BigEndian.Uint32(header[idOffset:]) != applicationID:
		return errForeign
	}
	return nil
}

func (w *sqliteWriter) prepare(ctx context.Context) error {
	var id int
	if err := w.db.GetContext(ctx, &id, "PRAGMA application_id"); err != nil {
		return err
	}
	if id != applicationID {
		// This precedes the write-ahead log, so that the id is in the file itself.
		if _, err := w.db.ExecContext(ctx, fmt.Sprintf("PRAGMA page_size = 4096; PRAGMA application_id = %d", applicationID)); err != nil {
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
	_, err = w.c.ExecContext(ctx, fmt.Sprintf("PRAGMA journal_size_limit = %d; PRAGMA temp_store = MEMORY", walLimit))
	return err
}
