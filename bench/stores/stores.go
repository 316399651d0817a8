// Package stores makes the fresh databases that measurements run on, and opens
// them for SQL of the benchmark's own.
package stores

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/mattn/go-sqlite3" // The driver of every engine's SQLite.

	"github.com/workflowd/workflowd/internal/testdb"
)

// The kinds of database.
const (
	SQLite   = "sqlite"
	Postgres = "postgres"
)

// IsPostgres reports whether db is a URL rather than the path of a SQLite file.
func IsPostgres(db string) bool { return strings.HasPrefix(db, "postgres://") }

// Maker makes databases of both kinds on one disk.
type Maker struct {
	// Dir is a temporary folder that [Maker.Close] removes.
	Dir    string
	server *testdb.Server
}

// NewMaker makes a maker in the temporary folder.
func NewMaker() (*Maker, error) {
	dir, err := os.MkdirTemp("", "workflowd-bench")
	return &Maker{Dir: dir}, err
}

// Fresh returns an empty database, and what removes it. For PostgreSQL it starts
// a server the first time, or fails with [testdb.ErrNotInstalled].
func (m *Maker) Fresh(kind string) (db string, remove func() error, err error) {
	if kind == SQLite {
		dir, err := os.MkdirTemp(m.Dir, kind)
		return filepath.Join(dir, "bench.db"), func() error { return os.RemoveAll(dir) }, err
	}
	if m.server == nil {
		if m.server, err = testdb.Start(m.Dir); err != nil {
			return "", nil, err
		}
	}
	db, err = m.server.NewDatabase()
	return db, func() error { return drop(db) }, err
}

// drop spares the next measurement this one's vacuuming and dirty pages.
func drop(db string) error {
	ctx := context.Background()
	config, err := pgx.ParseConfig(db)
	if err != nil {
		return err
	}
	statement := "DROP DATABASE " + config.Database + " WITH (FORCE)"
	config.Database = "postgres"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Close stops the server and removes the files.
func (m *Maker) Close() (err error) {
	if m.server != nil {
		err = m.server.Close()
	}
	return errors.Join(err, os.RemoveAll(m.Dir))
}

// OpenSQLite opens one connection that syncs every commit.
func OpenSQLite(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite3", "file:"+path+
		"?_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_busy_timeout=5000&_stmt_cache_size=128")
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// OpenPostgres opens a pool of eight connections, all of them connected.
func OpenPostgres(ctx context.Context, url string) (*pgxpool.Pool, error) {
	return pgxpool.New(ctx, url+"&pool_max_conns=8&pool_min_conns=8")
}

// CheckSQLite fails unless the connection is still in WAL mode and syncs every commit.
func CheckSQLite(ctx context.Context, db *sql.DB) error {
	return checkSettings(db.QueryRowContext(ctx,
		"SELECT 'journal_mode=' || journal_mode || ' synchronous=' || synchronous FROM pragma_journal_mode, pragma_synchronous",
	), "journal_mode=wal synchronous=2")
}

// CheckPostgres fails unless the pool's sessions sync every commit.
func CheckPostgres(ctx context.Context, pool *pgxpool.Pool) error {
	return checkSettings(pool.QueryRow(ctx,
		"SELECT 'fsync=' || current_setting('fsync') || ' synchronous_commit=' || current_setting('synchronous_commit')",
	), "fsync=on synchronous_commit=on")
}

func checkSettings(row pgx.Row, want string) error {
	var got string
	if err := row.Scan(&got); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("commits are not durable: the connection has %s, not %s", got, want)
	}
	return nil
}
