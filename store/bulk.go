package store

import (
	"bytes"
	"database/sql/driver"
	"slices"
	"strings"
)

// bulk is a statement over many rows. In its query, {rows} is a SELECT or VALUES
// that yields them, and {match} is true of a table's rows that are equal to one of them.
type bulk struct {
	query   string
	columns []column
	// names has the columns' names, between commas.
	names string
	// keys is how many of the first columns name the row that it changes. It is at most four.
	keys int
}

// rowKey names a row that a bulk changes.
type rowKey struct {
	bulk   *bulk
	values [4]any
}

type column struct{ name, kind string }

// newBulk takes columns as "name kind" pairs between commas, where a kind is a
// PostgreSQL type. In the query, {columns} stands for their names, {assign} for
// setting each from the table v, and {overwrite} for setting each from the row
// that met a conflict. The last two leave out the first keys columns.
func newBulk(query string, keys int, columns string) *bulk {
	b := &bulk{keys: keys}
	var names, assign, overwrite []string
	for pair := range strings.SplitSeq(columns, ",") {
		name, kind, _ := strings.Cut(strings.TrimSpace(pair), " ")
		b.columns, names = append(b.columns, column{name, kind}), append(names, name)
		if len(names) > keys {
			assign, overwrite = append(assign, name+" = v."+name), append(overwrite, name+" = excluded."+name)
		}
	}
	b.names = strings.Join(names, ", ")
	b.query = strings.NewReplacer(
		"{columns}", b.names,
		"{assign}", strings.Join(assign, ", "),
		"{overwrite}", strings.Join(overwrite, ", "),
	).Replace(query)
	return b
}

// form is a way of writing a bulk's statements. Rows that are written together are mostly
// alike, and passing a value costs more than storing it, so what they share is passed once.
type form struct {
	*bulk
	// shared is true of the columns that have one value in all rows. It is never true of all.
	shared []bool
	// texts caches the query as expanded, by the number of rows.
	texts map[int]string
}

func (b *bulk) formWith(shared []bool) *form { return &form{b, shared, map[int]string{}} }

func (b *bulk) plainForm() *form { return b.formWith(make([]bool, len(b.columns))) }

// text returns the query for n rows, or with 0 for any number. The dialect's words are
// pairs of old and new, for {rows} and {match} at least. They are asked for once for each n.
func (f *form) text(n int, words func() []string) string {
	text, cached := f.texts[n]
	if !cached {
		text = strings.NewReplacer(words()...).Replace(f.query)
		f.texts[n] = text
	}
	return text
}

// forms has a writer's forms of one bulk.
type forms struct {
	// few shares nothing, and is for when that would save little.
	few, many *form
	// variedAt has, for each column, the count of batches at which it last had different values.
	variedAt []int
	batches  int
	room     []any
}

// settled is for how many batches a column that has varied is taken to vary. Each form is a
// statement for the database to prepare, so they must not change with every batch.
const settled = 200

func (s *Store) formsOf(b *bulk) *forms {
	if s.forms == nil {
		s.forms = map[*bulk]*forms{}
	}
	if s.forms[b] == nil {
		few := b.plainForm()
		s.forms[b] = &forms{few: few, many: few, variedAt: make([]int, len(b.columns)), batches: settled}
	}
	return s.forms[b]
}

// newBatch returns an empty one, with the room that the last had.
func (tx *Tx) newBatch(b *bulk) batch {
	f := tx.store.formsOf(b)
	rows := f.room
	f.room = nil
	return batch{b, rows}
}

// expand makes the statements that apply b to rows, and takes the slice for a later batch.
func (tx *Tx) expand(b *bulk, rows []any) []statement {
	f := tx.store.formsOf(b)
	var statements []statement
	if len(rows) > 0 {
		statements = tx.store.dialect.expand(f.choose(rows), rows)
	}
	if clear(rows); cap(rows) <= 64<<10 {
		f.room = rows[:0]
	}
	return statements
}

func (f *forms) choose(rows []any) *form {
	width := len(f.variedAt)
	if len(rows) < 4*width {
		return f.few
	}
	f.batches++
	shared := make([]bool, width)
	for i := range width {
		for at := i + width; at < len(rows); at += width {
			if !alike(rows[i], rows[at]) {
				f.variedAt[i] = f.batches
				break
			}
		}
		shared[i] = f.batches-f.variedAt[i] > settled
	}
	if !slices.Contains(shared, false) {
		return f.few
	} else if !slices.Equal(shared, f.many.shared) {
		f.many = f.few.formWith(shared)
	}
	return f.many
}

func alike(a, b any) bool {
	switch a := a.(type) {
	case JSON:
		b, is := b.(JSON)
		return is && bytes.Equal(a, b)
	case nil, bool, int, int64, string, Text, Time, Ref:
		return a == b
	}
	return false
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
