//go:build linux

package crash

import (
	"bufio"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workflowd/workflowd/test/internal/rig"
)

// site is a folder with a database, one workflow named w, and the pipe $CALLS
// through which its jobs report.
type site struct {
	t           *testing.T
	binary, dir string
	env         []string
	pipe        *os.File
	calls       *bufio.Scanner
	daemon      *rig.Daemon
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T, binary, workflow string) *site {
	t.Helper()
	s := &site{t: t, binary: binary, dir: t.TempDir()}
	calls := filepath.Join(s.dir, "calls")
	s.env = []string{"CALLS=" + calls, "WORKFLOWD_DB=" + s.db(), "WORKFLOWD_TOKEN=" + rand.Text()}
	must(t, os.WriteFile(filepath.Join(s.dir, "w.yaml"), []byte(workflow), 0o600))
	must(t, syscall.Mkfifo(calls, 0o600))
	var err error
	s.pipe, err = os.OpenFile(calls, os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { must(t, s.pipe.Close()) })
	s.calls = bufio.NewScanner(s.pipe)
	return s
}

func (s *site) db() string { return filepath.Join(s.dir, "workflowd.db") }

// serve starts a daemon, after kill -9 of the one before.
func (s *site) serve(flags ...string) {
	s.t.Helper()
	if s.daemon != nil {
		s.daemon.Kill()
	}
	s.daemon = rig.Serve(s.t, s.binary, s.env, append(flags, "--workflows", s.dir)...).AwaitListening(s.t)
}

// command runs a command of workflowd against the daemon.
func (s *site) command(args ...string) string {
	s.t.Helper()
	return rig.Run(s.t, s.env, s.binary, append(args, "--server", s.daemon.URL())...)
}

// expect waits for the next report, checks its first word, and returns the rest.
func (s *site) expect(call string) []string {
	s.t.Helper()
	must(s.t, s.pipe.SetReadDeadline(time.Now().Add(rig.Patience)))
	if !s.calls.Scan() {
		s.t.Fatalf("%s never came: %v\n%s", call, s.calls.Err(), s.daemon.LogText())
	}
	words := strings.Fields(s.calls.Text())
	if words[0] != call {
		s.t.Fatalf("the next call is %q, want %s", words, call)
	}
	return words[1:]
}

// finish waits for run 1 to end, and checks every attempt that it made.
func (s *site) finish(attempts string) {
	s.t.Helper()
	db, err := rig.OpenSQL(s.db())
	must(s.t, err)
	defer db.Close()
	var ended bool
	for began := time.Now(); !ended && time.Since(began) < rig.Patience; time.Sleep(10 * time.Millisecond) {
		must(s.t, db.QueryRow("SELECT finished_at IS NOT NULL FROM runs WHERE id = 1").Scan(&ended))
	}
	var got string
	must(s.t, db.QueryRow("SELECT group_concat(job || '/' || attempt || '=' || status, ' ' ORDER BY job, attempt) FROM attempts").Scan(&got))
	if !ended || got != attempts {
		s.t.Fatalf("the run has ended: %t, with the attempts %s, want %s", ended, got, attempts)
	}
}
