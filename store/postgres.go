package store

import (
	"context"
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

func (postgres) lock() string { return "FOR UPDATE SKIP LOCKED" }

func (postgres) list(values any) any { return values }

func (postgres) explain(err error) error {
	// A prepared statement that already exists, or does not.
	if cause, is := errors.AsType[*pgconn.PgError](err); is && (cause.Code == "42P05" || cause.Code == "26000") {
		return fmt.Errorf("%w: behind a pooler in transaction mode, add default_query_exec_mode=cache_describe to the URL", err)
	}
	return err
}

// expand sends each column as one array, so that one prepared statement serves
// any number of rows.
func (postgres) expand(b *form, rows []any) []statement {
	if len(rows) == len(b.columns) {
		return []statement{expandOne(b, rows)}
	}
	query := b.text(0, func() []string {
		arrays := make([]string, len(b.columns))
		for i, c := range b.columns {
			if arrays[i] = fmt.Sprintf("$%d::%s", i+1, c.kind); !b.shared[i] {
				arrays[i] = "unnest(" + arrays[i] + "[])"
			}
		}
		rows := "SELECT " + strings.Join(arrays, ", ")
		return []string{"{rows}", rows, "{match}", fmt.Sprintf("(%s) IN (%s)", b.names, rows)}
	})
	width := len(b.columns)
	args := make([]any, width)
	for i, c := range b.columns {
		if b.shared[i] {
			args[i] = single(rows[i])
			continue
		}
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
	return []statement{{query: query, args: args}}
}

// expandOne spares a hand-off the arrays, and the joins that they need.
func expandOne(b *form, row []any) statement {
	query := b.text(1, func() []string {
		values := make([]string, len(b.columns))
		for i, c := range b.columns {
			values[i] = fmt.Sprintf("$%d::%s", i+1, c.kind)
		}
		row := strings.Join(values, ", ")
		return []string{"{rows}", "SELECT " + row, "{match}", fmt.Sprintf("(%s) = (%s)", b.names, row)}
	})
	args := make([]any, len(row))
	for i, value := range row {
		args[i] = single(value)
	}
	return statement{query: query, args: args}
}

// single converts a value that is not passed in an array.
func single(value any) any {
	if at, isTime := value.(Time); isTime && at != 0 {
		return at.Std()
	}
	return plain(value)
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
func connectPostgres(config *pgx.ConnConfig, connections int, options ...stdlib.OptionOpenDB) *sqlx.DB {
	// A pooler may lend a session that is listening, whose notifications pgx would keep for ever.
	deaf := config.Copy()
	deaf.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	db := sqlx.NewDb(stdlib.OpenDB(*deaf, append(options, stdlib.OptionShouldPing(wentSilent))...), "pgx")
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// wentSilent tries a connection that has been idle, which closes it if no answer comes soon.
// The pool's own ping would wait for as long as the caller does.
func wentSilent(ctx context.Context, idle stdlib.ShouldPingParams) bool {
	if idle.IdleDuration <= time.Second {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return idle.Conn.PgConn().Ping(ctx) != nil
}

func postgresReader(ctx context.Context, config *pgx.ConnConfig, options ...stdlib.OptionOpenDB) (*Reader, error) {
	name := fmt.Sprintf("%q on %s", config.Database, net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	r := &Reader{db: connectPostgres(config, readers, options...), dialect: postgres{}, name: name, reports: make(chan struct{}, reportReaders)}
	if err := r.db.PingContext(ctx); err != nil {
		return nil, errors.Join(r.wrap(err), r.Close())
	}
	return r, nil
}

// openPostgresReader takes a standby only if there is no primary, or if the URL's
// target_session_attrs asks for one.
func openPostgresReader(ctx context.Context, url string) (*Reader, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	if config.ValidateConnect == nil {
		strict := config.Copy()
		strict.ValidateConnect = requirePrimary
		if r, err := postgresReader(ctx, strict); !errors.Is(err, errNotPrimary) {
			return r, err
		}
	}
	return postgresReader(ctx, config)
}

func openPostgres(ctx context.Context, url string, lease time.Duration) (*Store, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	w := &postgresWriter{config: config, lease: lease, primary: newPrimary()}
	config.ValidateConnect, config.OnNotice = w.primary.admit, w.notice
	recheck := stdlib.OptionResetSession(w.primary.recheck)
	r, err := postgresReader(ctx, config, recheck)
	if err != nil {
		return nil, err
	}
	// Most starts have nothing to migrate, and then wait for no other node.
	if format, _ := r.readFormat(ctx); format != latestFormat {
		if err := migratePostgres(ctx, r.db); err != nil {
			return nil, errors.Join(r.wrap(err), r.Close())
		}
	}
	// One connection has the transactions. Heartbeats and run ids never wait for those.
	w.db = connectPostgres(config, 3, recheck)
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
		err = migrateAfterLeases(ctx, db)
	}
	return errors.Join(err, lock.Rollback())
}
