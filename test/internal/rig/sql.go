package rig

import (
	"database/sql"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // Registers "pgx".
	_ "github.com/mattn/go-sqlite3"    // Registers "sqlite3".
)

// IsPostgres reports whether db, in the form that --db takes, is not a SQLite file.
func IsPostgres(db string) bool { return strings.HasPrefix(db, "postgres://") }

// OpenSQL opens a database as a user's SQL client would. Both kinds take $1 for a parameter.
func OpenSQL(db string) (*sql.DB, error) {
	driver, source := "sqlite3", "file:"+db+"?mode=rw"
	if IsPostgres(db) {
		driver, source = "pgx", db
	}
	pool, err := sql.Open(driver, source)
	if err == nil {
		pool.SetMaxOpenConns(2)
	}
	return pool, err
}
