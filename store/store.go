package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/workflowd/workflowd/migrations"
)

// ErrNotFound is the error of a read of one row that is not there.
var ErrNotFound = errors.New("not found")

// Reader reads a database, and is safe for concurrent use.
type Reader struct {
	db      *sqlx.DB
	dialect dialect
	name    string
}

// Store reads a database and writes to it. Only one goroutine may use Begin and Tidy.
type Store struct {
	*Reader
	writer writer
	// cluster is nil on SQLite.
	cluster *postgresWriter
	closing sync.Once
}

// IsPostgres reports whether db names a PostgreSQL database and not a SQLite file.
func IsPostgres(db string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(db), "://")
	return scheme != strings.ToLower(db) && (scheme == "postgres" || scheme == "postgresql")
}

// Open opens a SQLite path or a postgres:// URL for writing, and creates or
// migrates its tables. On PostgreSQL, lease is how long a silent node is trusted.
func Open(ctx context.Context, db string, lease time.Duration) (*Store, error) {
	if IsPostgres(db) {
		return openPostgres(ctx, db, lease)
	}
	return openSQLite(ctx, db)
}

// OpenReader opens an existing database without changing it, whether or not a
// daemon has it open.
func OpenReader(ctx context.Context, db string) (*Reader, error) {
	open := openSQLiteReader
	if IsPostgres(db) {
		open = openPostgresReader
	}
	r, err := open(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := r.checkVersion(ctx); err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	return r, nil
}

// Name identifies the database in messages. It never holds a password.
func (r *Reader) Name() string { return r.name }

// Shared reports whether several nodes may write to the database.
func (r *Reader) Shared() bool {
	_, shared := r.dialect.(postgres)
	return shared
}

// Close closes the connections.
func (r *Reader) Close() error { return r.db.Close() }

// Close closes the connections and frees a SQLite file for another process.
func (s *Store) Close() (err error) {
	s.closing.Do(func() { err = errors.Join(s.Reader.Close(), s.wrap(s.writer.close())) })
	return err
}

// Tidy shrinks SQLite's write-ahead log or PostgreSQL's table of changes.
func (s *Store) Tidy(ctx context.Context, now time.Time) error {
	return s.wrap(s.writer.tidy(ctx, now))
}

func (r *Reader) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("database %s: %w", r.name, r.dialect.explain(err))
}

// bind puts a query and its arguments into the dialect.
func (r *Reader) bind(query string, args []any) statement {
	for i, arg := range args {
		if ids, isList := arg.([]int64); isList {
			args[i], query = r.dialect.list(ids), strings.Replace(query, "{in}", r.dialect.in(), 1)
		} else {
			args[i] = plain(arg)
		}
	}
	return statement{r.db.Rebind(query), args}
}

// readAll returns the rows of a query, as structs or single values.
func readAll[T any](ctx context.Context, r *Reader, query string, args ...any) ([]T, error) {
	var rows []T
	s := r.bind(query, args)
	err := r.db.SelectContext(ctx, &rows, s.query, s.args...)
	return rows, r.wrap(err)
}

// readOne returns the first row of a query, or [ErrNotFound].
func readOne[T any](ctx context.Context, r *Reader, query string, args ...any) (row T, err error) {
	rows, err := readAll[T](ctx, r, query, args...)
	switch {
	case err != nil:
		return row, err
	case len(rows) == 0:
		return row, ErrNotFound
	}
	return rows[0], nil
}

const versionTable = "workflowd_version"

func migrator(db *sqlx.DB, d dialect) (*goose.Provider, error) {
	folder, kind := "sqlite", goose.DialectSQLite3
	if _, isPostgres := d.(postgres); isPostgres {
		folder, kind = "postgres", goose.DialectPostgres
	}
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(kind, db.DB, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
}

// migrate brings the tables up to date. The caller keeps other processes out.
func migrate(ctx context.Context, db *sqlx.DB, d dialect) error {
	provider, err := migrator(db, d)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil || current == latest {
		return err
	}
	if current > latest {
		return newerError(current, latest)
	}
	var failed *goose.PartialError
	if _, err = provider.Up(ctx); errors.As(err, &failed) {
		return fmt.Errorf("creating its tables: %w", failed.Err)
	}
	return err
}

func (r *Reader) checkVersion(ctx context.Context) error {
	provider, err := migrator(r.db, r.dialect)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	latest := sources[len(sources)-1].Version
	var current int64
	switch err := r.db.GetContext(ctx, &current, "SELECT max(version_id) FROM "+versionTable); {
	case err != nil:
		return fmt.Errorf("reading its format version, which `workflowd serve` or `workflowd run` writes: %w", err)
	case current > latest:
		return newerError(current, latest)
	case current < latest:
		return fmt.Errorf("it has format %d; `workflowd serve` brings it to format %d", current, latest)
	}
	return nil
}

func newerError(current, latest int64) error {
	return fmt.Errorf("it has format %d, from a newer workflowd than this one, which knows up to %d; upgrade workflowd", current, latest)
}
