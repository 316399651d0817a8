//go:build linux

package upgrade

import (
	"crypto/rand"
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/test/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(testdb.Main(m)) }

// site is a release's database, and today's binary.
type site struct {
	*testing.T
	release
	binary, db string
	// kind is that of the database as it was written, and names its files in testdata.
	kind string
	env  []string
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) file(name string) string { return filepath.Join("testdata", s.version, name) }

// restore fills db with what the release wrote.
func restore(t *testing.T, r release, binary, db string) *site {
	s := &site{T: t, release: r, binary: binary, db: db, kind: "sqlite", env: []string{"UPGRADED=1", "WORKFLOWD_TOKEN=" + rand.Text()}}
	if rig.IsPostgres(db) {
		s.kind = "postgres"
		rig.Run(t, nil, testdb.Program(t, "psql"), "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file", s.file("postgres.sql"), db)
	} else {
		content, err := os.ReadFile(s.file("database.sqlite"))
		s.must(err)
		s.must(os.WriteFile(db, content, 0o600))
	}
	// What was due within seconds is due by now, even if this machine's clock is behind the one that wrote it.
	now := "'" + time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") + "'"
	for table, column := range map[string]string{"tasks": "wake_at", "runs": "due_at", "nodes": "expires_at"} {
		s.query("UPDATE " + table + " SET " + column + " = " + now + " WHERE " + column + " > " + now)
	}
	return s
}

func (s *site) query(query string) []string { return queryOf(s.T, s.db, query) }

// queryOf returns a query's rows, with a space between the columns of each.
func queryOf(t *testing.T, db, query string) (lines []string) {
	t.Helper()
	s := &site{T: t}
	client, err := rig.OpenSQL(db)
	s.must(err)
	defer client.Close()
	rows, err := client.Query(query)
	s.must(err)
	defer rows.Close()
	names, err := rows.Columns()
	s.must(err)
	for rows.Next() {
		values, words := make([]any, len(names)), make([]string, len(names))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		s.must(rows.Scan(values...))
		for i, value := range values {
			words[i] = value.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(words, " "))
	}
	s.must(rows.Err())
	return lines
}

func (s *site) same(what string, got, want []string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("%s:\n%s\nwant:\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// check runs commands, each with more arguments, and checks what they print.
func (s *site) check(answers map[string]string, more ...string) {
	s.Helper()
	for command, pattern := range answers {
		if output := rig.Run(s.T, s.env, s.binary, append(strings.Fields(command), more...)...); !regexp.MustCompile(pattern).MatchString(output) {
			s.Errorf("%s does not print %s:\n%s", command, pattern, output)
		}
	}
}

func (s *site) serve() *rig.Daemon {
	return rig.Serve(s.T, s.binary, s.env, "--db", s.db, "--workflows", s.file("workflows"))
}

// refuses checks that a daemon does not start, and changes nothing.
func (s *site) refuses(cause string) {
	s.Helper()
	state := func() []string {
		return slices.Concat(schemaOf(s.T, s.db), s.query("SELECT version_id FROM workflowd_version"), s.query("SELECT id, left_at FROM nodes"))
	}
	before := state()
	if status, output := rig.Attempt(s.T, s.env, s.binary, "serve", "--db", s.db, "--listen=127.0.0.1:0"); status == 0 || !strings.Contains(output, cause) {
		s.Fatalf("the daemon exited with %d, want a refusal with %q:\n%s", status, cause, output)
	}
	s.same("the database after the refusal", state(), before)
}

// schemaOf describes every table, column, index and view.
func schemaOf(t *testing.T, db string) []string {
	if !rig.IsPostgres(db) {
		return queryOf(t, db, "SELECT name, sql FROM sqlite_schema ORDER BY name")
	}
	dump := strings.Split(rig.Run(t, nil, testdb.Program(t, "pg_dump"), "--schema-only", "--no-owner", db), "\n")
	// A view that was restored from a dump names the columns after its UNION in another way.
	named := regexp.MustCompile(` AS "?[\w?]+"?(,?)$`)
	for i, line := range dump {
		dump[i] = named.ReplaceAllString(line, "$1")
	}
	return slices.DeleteFunc(dump, func(line string) bool { return strings.HasPrefix(line, `\`) })
}
