package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

type postgres struct{}

func (postgres) in() string { return "= ANY(?)" }

func (postgres) list(ids []int64) any { return ids }

func (postgres) explain(err error) error {
	// A prepared statement that already exists, or does not.
	if cause, is := errors.AsType[*pgconn.PgError](err); is && (cause.Code == "42P05" || cause.Code == "26000") {
		return fmt.Errorf("%w: behind a pooler in transaction mode, add default_query_exec_mode=cache_describe to the URL", err)
	}
	return err
}

// expand sends each column as one array, so that one prepared statement serves
// any number of rows.
func (postgres) expand(b *bulk, rows []any) []statement {
	query := b.text(0, func() string {
		arrays := make([]string, len(b.columns))
		for i, c := range b.columns {
			arrays[i] = fmt.Sprintf("unnest($%d::%s[])", i+1, c.kind)
		}
		return "SELECT " + strings.Join(arrays, ", ")
	})
	width := len(b.columns)
	args := make([]any, width)
	for i, c := range b.columns {
		switch values := rows[i:]; c.kind {
		case "bigint":
			args[i] = arrayOf(values, width, func(v any) pgtype.Int8 {
				n, valid := plain(v).(int64)
				return pgtype.Int8{Int64: n, Valid: valid}
			})
		case "text":
			args[i] = arrayOf(values, width, func(v any) pgtype.Text {
				s, valid := plain(v).(string)
				return pgtype.Text{String: s, Valid: valid}
			})
		case "timestamptz":
			args[i] = arrayOf(values, width, func(v any) pgtype.Timestamptz {
				return pgtype.Timestamptz{Time: v.(Time).Std(), Valid: v.(Time) != 0}
			})
		case "boolean":
			args[i] = arrayOf(values, width, func(v any) bool { return v.(bool) })
		case "bytea":
			args[i] = arrayOf(values, width, func(v any) []byte { return v.([]byte) })
		}
	}
	return []statement{{query, args}}
}

// arrayOf converts every stride-th value.
func arrayOf[T any](values []any, stride int, convert func(any) T) pgtype.FlatArray[T] {
	array := make(pgtype.FlatArray[T], 0, len(values)/stride+1)
	for i := 0; i < len(values); i += stride {
		array = append(array, convert(values[i]))
	}
	return array
}

// connectPostgres makes a pool, which connects when it is first used.
func connectPostgres(config *pgx.ConnConfig, connections int) *sqlx.DB {
	// A pooler may lend a session that is listening, whose notifications pgx would keep for ever.
	deaf := config.Copy()
	deaf.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	db := sqlx.NewDb(stdlib.OpenDB(*deaf), "pgx")
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// ErrBadURL is the error of a PostgreSQL URL that cannot be read.
var ErrBadURL = errors.New("the PostgreSQL URL is not valid")

// parsePostgres keeps the URL out of its errors. It refuses a stray @, which
// would put part of a password where errors do show it: in the host's name or
// the database's.
func parsePostgres(url string) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, fmt.Errorf("%w: in a user name or password, write @ as %%40, / as %%2F, ? as %%3F and # as %%23", ErrBadURL)
	}
	config, err := pgx.ParseConfig("postgres://" + rest)
	if err != nil {
		return nil, fmt.Errorf("%w: check its form, postgres://user:password@host:port/database?sslmode=..., "+
			"the files that it names, and that a %% in the password is written %%25", ErrBadURL)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	return config, nil
}

// Password returns the password with which db would be opened, if it has one.
func Password(db string) string {
	if config, err := parsePostgres(db); IsPostgres(db) && err == nil {
		return config.Password
	}
	return ""
}

func postgresReader(ctx context.Context, config *pgx.ConnConfig) (*Reader, error) {
	name := fmt.Sprintf("%q on %s", config.Database, net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	r := &Reader{db: connectPostgres(config, readers), dialect: postgres{}, name: name}
	if err := r.db.PingContext(ctx); err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	return r, nil
}

func openPostgresReader(ctx context.Context, url string) (*Reader, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	return postgresReader(ctx, config)
}

func openPostgres(ctx context.Context, url string, lease time.Duration) (*Store, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	r, err := postgresReader(ctx, config)
	if err != nil {
		return nil, err
	}
	// Most starts have nothing to migrate, and then wait for no other node.
	if r.checkVersion(ctx) != nil {
		if err := migratePostgres(ctx, r.db); err != nil {
			return nil, errors.Join(r.wrap(err), r.Close())
		}
	}
	// Two connections: one writes, and heartbeats never wait for the other.
	w := &postgresWriter{db: connectPostgres(config, 2), config: config, lease: lease, id: rand.Text(), seen: -1}
	return &Store{Reader: r, writer: w, cluster: w}, nil
}

// migratePostgres holds a lock that ends with a transaction, and not goose's
// session lock, which a connection pooler would strand.
func migratePostgres(ctx context.Context, db *sqlx.DB) error {
	var encoding string
	if err := db.GetContext(ctx, &encoding, "SHOW server_encoding"); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("its encoding is %s, which cannot hold all text; create it with ENCODING 'UTF8'", encoding)
	}
	lock, err := db.BeginTxx(ctx, nil)
	if err != nil {
		return err
	}
	if _, err = lock.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", applicationID); err == nil {
		err = migrate(ctx, db, postgres{})
	}
	return errors.Join(err, lock.Rollback())
}
