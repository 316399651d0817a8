package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

// epoch is when the tests' rows happen.
var epoch = TimeOf(time.Date(2027, 1, 2, 3, 4, 5, 678901000, time.UTC))

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// same compares values by how they print.
func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s is %.2000s, want %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func failsWith(t testing.TB, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got the error %v, want one with %q", err, cause)
	}
}

// opened returns a store that closes with the test, if it has not been closed.
func opened(t testing.TB, db string) *Store {
	t.Helper()
	s, err := Open(t.Context(), db, time.Minute)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openedReader(t testing.TB, db string) *Reader {
	t.Helper()
	r, err := OpenReader(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// client connects as another program would.
func client(t testing.TB, db string) *sqlx.DB {
	t.Helper()
	driver := "sqlite3"
	if IsPostgres(db) {
		driver = "pgx"
	}
	c, err := sqlx.Open(driver, db)
	check(t, err)
	c.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func execute(t testing.TB, db, query string, args ...any) {
	t.Helper()
	c := client(t, db)
	_, err := c.Exec(c.Rebind(query), args...)
	check(t, err)
	check(t, c.Close())
}

func values[T any](t testing.TB, r *Reader, query string, args ...any) []T {
	t.Helper()
	rows, err := readAll[T](t.Context(), r, query, args...)
	check(t, err)
	return rows
}

func rowCount(t testing.TB, r *Reader, table string) int {
	t.Helper()
	return values[int](t, r, "SELECT count(*) FROM "+table)[0]
}

func transact(t testing.TB, s *Store, write func(tx *Tx)) {
	t.Helper()
	tx, err := s.Begin()
	check(t, err)
	write(tx)
	check(t, tx.Commit())
}

// addEnded adds a run that ended at a time, with so many results.
func addEnded(tx *Tx, at Time, results int) *Run {
	r := &Run{Workflow: "w", Status: job.Succeeded, Params: JSON("{}"), CreatedAt: at, FinishedAt: at, Definition: "d", Jobs: results}
	tx.AddRun(r)
	for i := range results {
		tx.AddResult(r.Workflow, &Result{RunID: r.ID, Job: fmt.Sprint("j", i), Status: job.Succeeded, FinishedAt: at})
	}
	return r
}

// withOneRun returns a closed database that has a run of 100 jobs.
func withOneRun(t testing.TB, db string) string {
	t.Helper()
	s := opened(t, db)
	transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 100) })
	check(t, s.Close())
	return db
}

// folderOf describes each file beside path, itself included, by mode and content.
func folderOf(t testing.TB, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		files[entry.Name()] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(content))
	}
	return files
}

func modeOf(t testing.TB, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	return info.Mode()
}

// columnsOf describes the columns of every table and view that both databases
// should have, as "name kind" with " required" if it cannot be NULL.
func columnsOf(t testing.TB, r *Reader, views bool) map[string][]string {
	t.Helper()
	query := `SELECT s.name AS owner, s.type = 'view' AS of_view, c.name, lower(c.type) AS kind, c."notnull" OR c.pk > 0 AS required
		FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type IN ('table', 'view') AND s.name NOT GLOB 'sqlite_*' ORDER BY s.name, c.cid`
	if r.Shared() {
		query = `SELECT table_name AS owner, table_type = 'VIEW' AS of_view, column_name AS name, udt_name AS kind, is_nullable = 'NO' AS required
			FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
			WHERE table_schema = 'public' AND table_name <> 'changes' ORDER BY table_name, ordinal_position`
	}
	type column struct {
		Owner, Name, Kind string
		OfView            bool `db:"of_view"`
		Required          bool
	}
	columns := map[string][]string{}
	for _, c := range values[column](t, r, query) {
		switch {
		case c.Owner == versionTable || c.OfView != views:
		case views:
			columns[c.Owner] = append(columns[c.Owner], c.Name)
		case c.Required:
			columns[c.Owner] = append(columns[c.Owner], c.Name+" "+c.Kind+" required")
		default:
			columns[c.Owner] = append(columns[c.Owner], c.Name+" "+c.Kind)
		}
	}
	return columns
}

// joined makes s a node.
func joined(t testing.TB, s *Store) Ref {
	t.Helper()
	n := &Node{StartedAt: epoch, JobTypes: JSON("[]"), Listeners: JSON("[]"), Config: JSON("{}")}
	_, err := s.Join(n)
	check(t, err)
	return n.ID
}
