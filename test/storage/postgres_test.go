//go:build linux

package storage

import (
	"net/http"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/test/internal/rig"
)

const waitingForStandby = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND application_name LIKE 'workflowd writer %'"

// The standby is down while a start commits, and something ends the commit's wait for it.
func synchronousStandby(t *testing.T, binary string) {
	for name, interrupt := range map[string]func(*site, *testdb.Server){
		"the primary restarts": func(s *site, primary *testdb.Server) {
			s.must(primary.Stop())
			s.must(primary.Start())
		},
		"the wait is cancelled":     func(s *site, _ *testdb.Server) { s.column(s.db, "SELECT pg_cancel_backend(pid) "+waitingForStandby) },
		"the session is terminated": func(s *site, _ *testdb.Server) { s.column(s.db, "SELECT pg_terminate_backend(pid) "+waitingForStandby) },
	} {
		t.Run(name, func(t *testing.T) {
			primary := testdb.NewServer(t)
			db, err := primary.NewDatabase()
			s := newSite(t, binary, db)
			s.must(err)
			standby := primary.NewStandby(t)
			s.must(primary.Set("synchronous_standby_names", "*"))
			d := s.serve()
			s.starts(d, "safe")

			s.must(standby.Stop())
			answers := make(chan int, 1)
			go func() {
				status, _ := s.start(d, "doubted")
				answers <- status
			}()
			waiter := func() string { return s.column(db, "SELECT pid "+waitingForStandby) }
			var first string
			rig.Until(t, "the commit to wait", func() bool { first = waiter(); return first != "" })
			interrupt(s, primary)
			rig.Until(t, "an answer, or another wait", func() bool { pid := waiter(); return len(answers) > 0 || pid != "" && pid != first })
			s.hasRuns(db, "safe doubted")
			if len(answers) > 0 {
				t.Fatalf("the start got %d while only the primary had it", <-answers)
			}

			s.must(standby.Start())
			if status := <-answers; status != http.StatusCreated && status != http.StatusServiceUnavailable {
				t.Fatalf("the start got %d", status)
			}
			if status, body := s.start(d, "doubted"); status != http.StatusOK {
				t.Fatalf("repeating the start got %d: %s", status, body)
			}
			s.must(primary.Stop())
			s.must(standby.Promote())
			s.hasRuns(testdb.OnHosts(db, standby), "safe doubted")
		})
	}
}

func onlyAPrimary(t *testing.T, binary string) {
	first := testdb.NewServer(t)
	db, err := first.NewDatabase()
	s := newSite(t, binary, db)
	s.must(err)
	second := first.NewStandby(t)
	s.db = testdb.OnHosts(db, first, second)
	d := s.serve()
	s.starts(d, "before")
	rig.Until(t, "the standby to catch up", func() bool {
		status, _ := rig.Attempt(t, s.env, binary, "status", "1", "--db", testdb.OnHosts(db, second))
		return status == 0
	})

	s.must(first.Demote())
	s.must(second.Promote())
	s.starts(d, "after")
	if status, body := d.Ask(t.Context(), s.token, http.MethodGet, "/api/v1/runs/2", ""); status != http.StatusOK {
		t.Fatalf("reading the new run got %d: %s", status, body)
	}
	rig.Run(t, s.env, binary, "status", "2", "--db", s.db)
	d.Drain(t)
	s.db += "&target_session_attrs=prefer-standby"
	s.starts(s.serve(), "asked for a standby")

	// The first host is now a lone standby.
	s.refuses(db, "uses only a primary")
	if output := rig.Run(t, s.env, binary, "status", "1", "--json", "--db", db); !strings.Contains(output, "before") {
		t.Fatal(output)
	}
}
