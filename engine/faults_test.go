package engine_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

// pollUntil waits for something that no event announces.
func pollUntil(t testing.TB, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(hang); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitIllness waits for Health to give a cause.
func awaitIllness(r *rig, cause string) {
	r.t.Helper()
	pollUntil(r.t, "the health check to say "+cause, func() bool {
		err := r.Health()
		return errors.Is(err, engine.ErrUnavailable) && strings.Contains(err.Error(), cause)
	})
}

func awaitHealth(r *rig) {
	r.t.Helper()
	pollUntil(r.t, "the health check to pass", func() bool { return r.Health() == nil })
}

const ownProcess = "WORKFLOWD_TEST_OWN_PROCESS"

// inOwnProcess reports whether this process runs only this test, and so may be
// restricted. If not, it runs the test in such a process, started by the wrapper.
func inOwnProcess(t *testing.T, wrapper ...string) bool {
	t.Helper()
	if os.Getenv(ownProcess) == t.Name() {
		return true
	}
	args := slices.Concat(wrapper, []string{os.Args[0], "-test.v", "-test.run=^" + t.Name() + "$"})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), ownProcess+"="+t.Name())
	switch output, err := cmd.CombinedOutput(); {
	case err == nil && bytes.Contains(output, []byte("--- SKIP")):
		t.Skipf("%s", output)
	case err != nil || !bytes.Contains(output, []byte("--- PASS")):
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

// survive has a job end and a run start while the database cannot be written to.
// Once it can, both must go through, and no job may have run twice.
func survive(t *testing.T, db, cause string, fault func() (repair func())) {
	var called calls
	held := newLatch()
	// The output needs more room than a failing disk has left in the log.
	large := emit(`"` + strings.Repeat("x", 500_000) + `"`)
	r := startRig(t, on(db), flow("w", step("a", called.wrap(held.then(large))), step("b<-a", called.wrap(succeed))), flow("other", step("c", succeed)))
	id := r.start("w")
	held.enter(t)
	must(t, r.Health())

	repair := fault()
	held.open()
	awaitIllness(r, cause)
	equal(t, "the calls before a's result is safe", called.String(), "a=1")
	run, err := r.GetRun(r.ctx, id)
	must(t, err)
	equal(t, "the status, which can still be read", run.Status, job.Running)
	answers := make(chan error, 1)
	go func() {
		_, err := r.Run(r.ctx, "other", engine.StartOptions{})
		answers <- err
	}()

	repair()
	r.finish(id, job.Succeeded, "a=succeeded b=succeeded")
	must(t, receive(t, answers))
	awaitHealth(r)
	equal(t, "the calls", called.String(), "a=1 b=1")
	r = r.restart()
	equal(t, "the results after a restart", column[string](r, "SELECT job FROM results ORDER BY job"), []string{"a", "b", "c"})
	if !store.IsPostgres(db) {
		equal(t, "the integrity", column[string](r, "PRAGMA integrity_check"), []string{"ok"})
	}
}

// then returns a body that waits for the latch and goes on with another.
func (l *latch) then(body job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		if _, err := l.body(ctx); err != nil {
			return nil, err
		}
		return body(ctx)
	}
}

func TestFullDisk(t *testing.T) {
	// The small disk is the child's temporary folder, which only it sees.
	onSmallDisk := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=4m tmpfs "$0" && TMPDIR=$0 exec "$@"`, t.TempDir()}
	if os.Getenv(ownProcess) == "" {
		if output, err := exec.Command(onSmallDisk[0], append(onSmallDisk[1:], "true")...).CombinedOutput(); err != nil {
			t.Skipf("skipped: a private tmpfs cannot be mounted here: %v: %s", err, output)
		}
	}
	if !inOwnProcess(t, onSmallDisk...) {
		return
	}
	db := testdb.SQLite(t)
	survive(t, db, "free some space", func() func() {
		filler := filepath.Join(filepath.Dir(db), "filler")
		if err := os.WriteFile(filler, make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
		return func() { must(t, os.Remove(filler)) }
	})
}

func TestFileThatCannotGrow(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	db := testdb.SQLite(t)
	survive(t, db, "file too large", func() func() {
		var before syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(sizeOf(t, db+"-wal")), Max: before.Max}))
		backup := testdb.SQLite(t)
		reader, err := store.OpenReader(t.Context(), db)
		must(t, err)
		return func() {
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8192, Max: before.Max}))
			if err := reader.Backup(t.Context(), backup); err == nil {
				t.Error("a backup that did not fit succeeded")
			}
			left, err := os.ReadDir(filepath.Dir(backup))
			must(t, errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before), reader.Close()))
			equal(t, "what the backup left", left, nil)
		}
	})
}

func TestReadOnlyFileOrFolder(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	if os.Getuid() == 0 { // Modes do not bind root.
		const nobody = 65534
		if err := syscall.Setuid(nobody); err != nil {
			t.Skipf("skipped: root cannot be given up here: %v", err)
		}
		t.Setenv("TMPDIR", "/tmp")
	}
	db, held := testdb.SQLite(t), newLatch()
	r := startRig(t, on(db), flow("w", step("a", held.body)))
	id := r.start("w")
	r.kill()
	for path, mode := range map[string]os.FileMode{db: 0o600, filepath.Dir(db): 0o700} {
		must(t, os.Chmod(path, mode&^0o200))
		_, err := engine.Open(t.Context(), on(db))
		must(t, os.Chmod(path, mode))
		if err == nil {
			t.Fatalf("the database opened with %s read-only", path)
		}
		contains(t, err.Error(), "must be able to write to the file and its folder")
	}
	startRig(t, on(db), flow("w", step("a", succeed))).finish(id, job.Succeeded, "a=succeeded")
}

// shell returns a function that gives a line to the sqlite3 shell, and returns the line that it answers.
func shell(t *testing.T, db string) func(line string) string {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("skipped: the sqlite3 shell is not installed")
	}
	cmd := exec.Command("sqlite3", "-batch", "-bail", "-init", os.DevNull, db)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	answers := bufio.NewScanner(output)
	return func(line string) string {
		_, err := io.WriteString(input, line+"\n")
		must(t, err)
		answers.Scan()
		return answers.Text()
	}
}

func TestAnotherProgramHoldsTheWriteLock(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		db := testdb.SQLite(t)
		survive(t, db, "another program holds its write lock", func() func() {
			ask := shell(t, db)
			equal(t, "the shell's answer", ask(".timeout 60000\nBEGIN IMMEDIATE; SELECT 'locked';"), "locked")
			return func() { ask("ROLLBACK; SELECT 'free';") }
		})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		db := testdb.Postgres(t)
		survive(t, db, "a transaction has waited", func() func() {
			client := (&rig{t: t, options: on(db)}).connect()
			tx := client.MustBegin()
			tx.MustExec("LOCK TABLE results")
			return func() { must(t, errors.Join(tx.Rollback(), client.Close())) }
		})
	})
}

// cutter is a proxy on loopback that cuts the first connection to send a marker.
type cutter struct {
	url    string
	marker []byte
	// afterCommit lets the transaction commit, and loses only the answer.
	afterCommit bool
	// While down is true after the cut, no connection gets through.
	cut, down atomic.Bool
}

func (c *cutter) listen(t *testing.T, db string) {
	u, err := url.Parse(db)
	must(t, err)
	socket := filepath.Join(u.Query().Get("host"), ".s.PGSQL."+u.Query().Get("port"))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	c.url = u.String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", socket)
			if err != nil {
				client.Close()
				continue
			}
			var marked atomic.Bool
			go c.relay(server, client, func(sent []byte) bool {
				if bytes.Contains(sent, c.marker) && !c.cut.Load() {
					marked.Store(true)
				}
				return marked.Load() && !c.afterCommit
			})
			go c.relay(client, server, func(answer []byte) bool { return marked.Load() && bytes.Contains(answer, []byte("COMMIT\x00")) })
		}
	}()
}

func (c *cutter) relay(to, from net.Conn, cuts func([]byte) bool) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 1<<20); ; {
		n, err := from.Read(buffer)
		if err != nil || c.cut.Load() && c.down.Load() {
			return
		}
		if cuts(buffer[:n]) {
			c.cut.Store(true)
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestStartHappensOnceWhenItsConnectionIsCut(t *testing.T) {
	t.Parallel()
	for name, afterCommit := range map[string]bool{"before the commit": false, "after the commit": true} {
		t.Run(name, func(t *testing.T) {
			var called calls
			proxy := cutter{marker: []byte("the-starter"), afterCommit: afterCommit}
			proxy.listen(t, testdb.Postgres(t))
			r := startRig(t, on(proxy.url), flow("w", step("a", called.wrap(succeed))))
			started, err := r.StartRun(engine.WithActor(r.ctx, "the-starter"), "w", engine.StartOptions{})
			must(t, err)
			equal(t, "there having been a cut", proxy.cut.Load(), true)
			r.finish(started.ID, job.Succeeded, "a=succeeded")
			equal(t, "the runs", keptRuns(r), []int64{started.ID})
			equal(t, "the calls", called.String(), "a=1")
			must(t, r.Health())
		})
	}
}

func TestStartThatStaysInDoubtSaysSoAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	var called calls
	var log logRecord
	proxy := cutter{marker: []byte("the-starter"), afterCommit: true}
	proxy.down.Store(true)
	proxy.listen(t, strings.Replace(testdb.Postgres(t), "workflowd@", "workflowd:hunter2@", 1))
	r := startRig(t, engine.Options{DB: proxy.url, Logger: log.logger()}, flow("w", step("a", called.wrap(succeed))))
	_, err := r.StartRun(engine.WithActor(r.ctx, "the-starter"), "w", engine.StartOptions{})
	refused(t, err, engine.ErrUnavailable, "may have taken effect")
	awaitIllness(r, "database")

	proxy.down.Store(false)
	awaitHealth(r)
	r.finish(1, job.Succeeded, "a=succeeded")
	equal(t, "the runs", keptRuns(r), []int64{1})
	equal(t, "the calls", called.String(), "a=1")
	contains(t, log.String(), "the database works again")
	if seen := log.String() + err.Error(); strings.Contains(seen, "hunter2") {
		t.Fatalf("the password is in %s", seen)
	}
}
