package store

import (
	"context"
	"database/sql/driver"
	"strings"
	"sync"
	"time"
)

// dialect is what differs between the databases' SQL. A query is written with ?
// for its arguments. Each {in} tests membership in the list that is its argument,
// and {lock} locks the rows that a SELECT returns, passing over any that another
// transaction has locked.
type dialect interface {
	// in and lock are the SQL for {in} and {lock}.
	in() string
	lock() string
	// list converts the argument of {in}, a slice of integers or strings.
	list(values any) any
	// expand makes the statements that apply b to rows, which holds the values
	// of one row after another.
	expand(b *bulk, rows []any) []statement
	// explain adds what a user should know about one of the driver's errors.
	explain(err error) error
}

// writer is the connection on which transactions run.
type writer interface {
	begin(ctx context.Context, tx *Tx) error
	// run runs statements in order.
	run(ctx context.Context, statements []statement) error
	// commit runs the unsent statements and commits. After an error nothing has
	// been committed, unless it says that this is unknown.
	commit(ctx context.Context, tx *Tx) error
	// confirm ends a transaction that wrote nothing. It returns nil only if what
	// the transaction read is as durable as a commit, since answers rest on that.
	confirm(ctx context.Context, tx *Tx) error
	rollback(ctx context.Context)
	// tidy drops what is kept only for a while, outside any transaction.
	tidy(ctx context.Context, now time.Time) error
	close() error
}

// bulk is a statement over many rows. In its query, {rows} is a SELECT or VALUES
// that yields them.
type bulk struct {
	query   string
	columns []column
	// texts caches the query as expanded, by a key of the dialect's choosing.
	texts sync.Map
}

type column struct{ name, kind string }

// newBulk takes columns as "name kind" pairs between commas, where a kind is a
// PostgreSQL type. In the query, {columns} stands for their names, {assign} for
// setting each from the table v, and {overwrite} for setting each from the row
// that met a conflict. The last two leave out the first keys columns.
func newBulk(query string, keys int, columns string) *bulk {
	b := &bulk{}
	var names, assign, overwrite []string
	for pair := range strings.SplitSeq(columns, ",") {
		name, kind, _ := strings.Cut(strings.TrimSpace(pair), " ")
		b.columns, names = append(b.columns, column{name, kind}), append(names, name)
		if len(names) > keys {
			assign, overwrite = append(assign, name+" = v."+name), append(overwrite, name+" = excluded."+name)
		}
	}
	b.query = strings.NewReplacer(
		"{columns}", strings.Join(names, ", "),
		"{assign}", strings.Join(assign, ", "),
		"{overwrite}", strings.Join(overwrite, ", "),
	).Replace(query)
	return b
}

// text returns the query with {rows} filled in by rows, which is called once for
// each key, and with pairs of old and new words replaced.
func (b *bulk) text(key int, rows func() string, replace ...string) string {
	text, cached := b.texts.Load(key)
	if !cached {
		text = strings.NewReplacer(append([]string{"{rows}", rows()}, replace...)...).Replace(b.query)
		b.texts.Store(key, text)
	}
	return text.(string)
}

// plain unwraps this package's types, sparing the drivers their reflection.
func plain(value any) any {
	switch v := value.(type) {
	case int:
		return int64(v)
	case driver.Valuer:
		unwrapped, _ := v.Value() // None of this package's types fails.
		return unwrapped
	}
	return value
}
