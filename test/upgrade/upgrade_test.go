//go:build linux

package upgrade

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/test/internal/rig"
)

func TestReleasedDatabase(t *testing.T) {
	binary := rig.Build(t, "./cmd/workflowd")
	for _, r := range releases {
		for name, test := range map[string]func(*site){
			"opens whole and its runs finish":       (*site).finish,
			"is read without being upgraded":        (*site).isRead,
			"gets the schema of a new one":          (*site).getsTheNewSchema,
			"is not upgraded under an older node":   (*site).waitsForOlderNodes,
			"is left as it was by a failed upgrade": (*site).survivesAFailedUpgrade,
		} {
			t.Run(r.version+" "+name, func(t *testing.T) {
				t.Parallel()
				testdb.Each(t, func(t *testing.T, db string) { test(restore(t, r, binary, db)) })
			})
		}
		for command, target := range map[string]func(testing.TB) string{"backup": testdb.SQLite, "copy": testdb.Postgres} {
			t.Run(r.version+" goes on in its "+command, func(t *testing.T) {
				t.Parallel()
				s, to := restore(t, r, binary, testdb.SQLite(t)), target(t)
				before := schemaOf(t, s.db)
				rig.Run(t, s.env, binary, map[string][]string{"backup": {"backup", to, "--db", s.db}, "copy": {"copy", s.db, to}}[command]...)
				s.same("the source's schema", schemaOf(t, s.db), before)
				if s.db = to; command == "backup" {
					s.same("the backup's schema, which the release must be able to open", schemaOf(t, to), before)
				}
				s.finish()
			})
		}
	}
}

// history is the rows that no upgrade or later run may change.
func (s *site) history() []string {
	return slices.Concat(
		s.query("SELECT id, workflow, key, created_at, started_by, parent_id, params FROM runs"),
		s.query("SELECT run_id, job, attempts, started_at, finished_at, output FROM results WHERE status = 'succeeded'"),
		s.query("SELECT run_id, job, attempt, status, error FROM attempts WHERE finished_at IS NOT NULL"),
		s.query("SELECT run_id, job, attempt, byte_offset, data FROM logs"),
		s.query("SELECT name, hash, role, created_at, revoked_at FROM tokens"),
		s.query("SELECT id, at, actor, action, run_id FROM audit"),
		s.query("SELECT workflow, id, paused FROM schedules"),
	)
}

func (s *site) finish() {
	history := s.history()
	d := s.serve().AwaitListening(s.T)
	token, err := os.ReadFile(s.file(s.kind + ".token"))
	s.must(err)
	s.check(s.answers, "--server", d.URL())
	for _, nudge := range s.nudges {
		rig.Run(s.T, []string{"WORKFLOWD_TOKEN=" + strings.TrimSpace(string(token))}, s.binary, append(strings.Fields(nudge), "--server", d.URL())...)
	}
	rig.Until(s.T, "every run to end", func() bool { return len(s.query("SELECT id FROM runs WHERE finished_at IS NULL")) == 0 })
	for i, r := range s.runs {
		results := s.query(fmt.Sprint("SELECT job || '=' || status || '/' || attempts FROM results WHERE run_id = ", i+1, " ORDER BY job"))
		s.same(fmt.Sprint("run ", i+1), append(s.query(fmt.Sprint("SELECT workflow, status FROM runs WHERE id = ", i+1)), results...),
			append([]string{r.workflow + " " + r.ends}, strings.Fields(r.results)...))
	}
	s.same("the outputs that rest on older ones",
		s.query("SELECT replace(replace(output, ' ', ''), '\n', '') FROM results WHERE job IN ('long', 'each') OR run_id = 8 AND job = 'ask' ORDER BY run_id"),
		[]string{`{"before":7}`, `{"by":"early"}`, `[1,2,3,4]`})
	if keys := s.query("SELECT data FROM logs WHERE run_id = 3 AND job = 'long'"); len(keys) != 2 || keys[0] != keys[1] {
		s.Errorf("the interrupted job had the idempotency keys %q, want the same twice", keys)
	}
	s.check(s.afterwards, "--server", d.URL())
	now := s.history()
	s.same("what is missing", slices.DeleteFunc(history, func(row string) bool { return slices.Contains(now, row) }), nil)
}

func (s *site) isRead() {
	before := schemaOf(s.T, s.db)
	s.check(s.answers, "--db", s.db)
	s.check(map[string]string{"status": "cancelled", "graph " + s.file("workflows/items.yaml"): "each"}, "--db", s.db)
	for i, r := range s.runs {
		s.check(map[string]string{fmt.Sprint("status ", i+1): r.workflow + ": " + r.left}, "--db", s.db)
	}
	s.same("the schema", schemaOf(s.T, s.db), before)
}

func (s *site) getsTheNewSchema() {
	s.serve().AwaitListening(s.T).Kill()
	upgraded := schemaOf(s.T, s.db)
	s.db = map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres}[s.kind](s.T)
	s.serve().AwaitListening(s.T).Kill()
	s.same("the upgraded schema", upgraded, schemaOf(s.T, s.db))
}

// The test stands in for the older node, with the locks and statements that it uses.
func (s *site) waitsForOlderNodes() {
	const cause = "an older workflowd is using it"
	client, err := rig.OpenSQL(s.db)
	s.must(err)
	defer client.Close()
	if s.kind == "sqlite" {
		lock := flock.New(s.db + ".lock")
		s.must(lock.Lock())
		s.refuses(cause)
		s.must(lock.Close())

		// Its lock file has been deleted.
		_, err = client.Exec("UPDATE nodes SET pid = $1", os.Getpid())
		s.must(err)
		s.refuses(cause)
		s.must(client.Close())
		s.serve().AwaitListening(s.T)
		return
	}

	// It is just joining: it has its turn, and has not yet committed its lease.
	const renew = "UPDATE nodes SET expires_at = clock_timestamp() + $1::interval WHERE left_at IS NULL"
	joining, err := client.Begin()
	s.must(err)
	_, err = joining.Exec("SELECT last_run_id FROM engine FOR UPDATE")
	s.must(err)
	d := s.serve()
	rig.Until(s.T, "the upgrade to wait for its turn", func() bool {
		return len(s.query("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")) > 0
	})
	_, err = joining.Exec(renew, "1 hour")
	s.must(err)
	s.must(joining.Commit())
	if rig.Until(s.T, "the daemon to exit", d.Exited); !strings.Contains(d.LogText(), cause) {
		s.Fatal(d.LogText())
	}

	// It is alive, and renews its lease.
	alive, kill := context.WithCancel(s.Context())
	defer kill()
	var beating sync.WaitGroup
	beating.Go(func() {
		for beats := time.Tick(50 * time.Millisecond); alive.Err() == nil; <-beats {
			_, _ = client.ExecContext(alive, renew, "13 seconds") // One that fails shows as an upgrade.
		}
	})
	s.refuses(cause)
	kill()
	beating.Wait()

	// It was killed a moment ago.
	_, err = client.Exec(renew, "1 second")
	s.must(err)
	s.serve().AwaitListening(s.T)
	s.same("the old leases that can be renewed", s.query("SELECT id FROM nodes WHERE left_at IS NULL AND host = 'old-host'"), nil)
	// 0.1.0 reads all of a node's columns as it joins, and fails if there is one that it does not know.
	if columns := s.query("SELECT column_name FROM information_schema.columns WHERE table_name = 'nodes'"); len(columns) <= 11 {
		s.Fatalf("a node of 0.1.0 that was starting or paused could join, as it knows all of %v", columns)
	}
}

func (s *site) survivesAFailedUpgrade() {
	s.query("CREATE TABLE workflow_files (mine text)")
	s.refuses("upgrading it failed, and it keeps format")
	s.query("DROP TABLE workflow_files")
	s.finish()
}
