//go:build linux

package storage

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/test/internal/rig"
)

// site is a database, and a workflow named w whose runs wait for ever.
type site struct {
	*testing.T
	binary, db, workflows, token string
	env                          []string
}

func newSite(t *testing.T, binary, db string) *site {
	t.Helper()
	s := &site{T: t, binary: binary, db: db, workflows: t.TempDir(), token: rand.Text()}
	s.env = []string{"WORKFLOWD_TOKEN=" + s.token, "WORKFLOWD=" + binary, "TMPDIR=" + t.TempDir()}
	s.must(os.WriteFile(filepath.Join(s.workflows, "w.yaml"), []byte("jobs: {a: {signal: go}}"), 0o600))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) serve() *rig.Daemon {
	s.Helper()
	return rig.Serve(s.T, s.binary, s.env, "--db", s.db, "--workflows", s.workflows).AwaitListening(s.T)
}

// refuses checks that a daemon does not start on db.
func (s *site) refuses(db, cause string) {
	s.Helper()
	status, output := rig.Attempt(s.T, s.env, s.binary, "serve", "--db", db, "--listen=127.0.0.1:0")
	if status == 0 || !strings.Contains(output, cause) {
		s.Fatalf("a daemon on %s exited with %d, want a refusal with %q:\n%s", db, status, cause, output)
	}
}

func (s *site) start(d *rig.Daemon, key string) (int, string) {
	return d.Ask(s.Context(), s.token, http.MethodPost, "/api/v1/workflows/w/runs", `{"key": "`+key+`"}`)
}

func (s *site) starts(d *rig.Daemon, key string) {
	s.Helper()
	if status, body := s.start(d, key); status != http.StatusCreated {
		s.Fatalf("a start got %d: %s\n%s", status, body, d.LogText())
	}
}

// awaitHealth returns the answer of the health check, once it has a status and says something.
func (s *site) awaitHealth(d *rig.Daemon, status int, says string) (body string) {
	s.Helper()
	rig.Until(s.T, "the health check to say "+says, func() bool {
		var got int
		got, body = d.Ask(s.Context(), s.token, http.MethodGet, "/healthz", "")
		return got == status && strings.Contains(body, says)
	})
	return body
}

// column returns the one column of a query's rows, between spaces.
func (s *site) column(db, query string) string {
	s.Helper()
	client, err := rig.OpenSQL(db)
	s.must(err)
	defer client.Close()
	rows, err := client.Query(query)
	s.must(err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		values = append(values, "")
		s.must(rows.Scan(&values[len(values)-1]))
	}
	s.must(rows.Err())
	return strings.Join(values, " ")
}

// hasRuns checks the keys of a database's runs.
func (s *site) hasRuns(db, want string) {
	s.Helper()
	if got := s.column(db, "SELECT key FROM runs ORDER BY id"); got != want {
		s.Fatalf("%s has the runs %q, want %q", db, got, want)
	}
}
