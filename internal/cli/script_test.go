package cli_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/workflowd/workflowd/daemon"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

type withDatabases struct{ *testing.M }

func (m withDatabases) Run() int { return testdb.Main(m.M) }

// The scripts run this binary as the product, and as daemons of a user's own.
func TestMain(m *testing.M) {
	testscript.Main(withDatabases{m}, map[string]func(){
		"workflowd": func() { daemon.Main() },
		"linked":    func() { daemon.Main(register) },
		"scheduled": func() { daemon.Main(register, registerScheduled) },
	})
}

func register(r *registry.Registry) error {
	greet := func(context.Context) (json.RawMessage, error) { return json.RawMessage(`"hello"`), nil }
	return errors.Join(
		r.AddJob("greet", greet),
		r.AddWorkflow(&job.Workflow{Name: "greeting", Jobs: []job.Job{{Name: "greet", Func: greet}}}),
		r.AddWorkflow(&job.Workflow{Name: "pooled", Jobs: []job.Job{{Name: "greet", Func: greet, Pool: "scarce"}}}),
	)
}

func registerScheduled(r *registry.Registry) error {
	return r.AddWorkflow(&job.Workflow{
		Name: "holidays", Jobs: []job.Job{{Name: "a", Uses: "noop"}},
		Schedules: []job.Schedule{{Cron: "0 2 * * *", Calendar: "holidays"}},
	})
}

type testKey struct{}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("TZ", "UTC")
			// Under the race detector each process would otherwise wait a second as it exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			// No script may reach a daemon at the default address, which is not the test's.
			nobody, release, err := unansweredAddress()
			env.Defer(release)
			env.Setenv("NOBODY", nobody)
			env.Setenv("WORKFLOWD_SERVER", nobody)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": await, "until": until, "send": send, "postgres": postgres, "certificate": certificate,
		},
	})
}

// unansweredAddress holds a port without listening, so that it refuses connections and nobody else gets it.
func unansweredAddress() (address string, release func(), err error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	release = func() { _ = syscall.Close(socket) }
	if err == nil {
		syscall.CloseOnExec(socket)
		err = syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	if err != nil {
		return "", release, err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return "", release, err
	}
	return "127.0.0.1:" + strconv.Itoa(bound.(*syscall.SockaddrInet4).Port), release, nil
}

// exits STATUS PROGRAM ARGS... runs a program that must exit with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, failed := errors.AsType[*exec.ExitError](err); !failed || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// await FILE PATTERN [VARIABLE] waits for a file to match, and keeps the match in the variable.
func await(ts *testscript.TestScript, _ bool, args []string) {
	match := poll(ts, args[1], func() string {
		content, _ := os.ReadFile(ts.MkAbs(args[0])) // It may not be there yet.
		return string(content)
	})
	if len(args) > 2 {
		ts.Setenv(args[2], match)
	}
}

// until PATTERN PROGRAM ARGS... runs a program until its stdout matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() string {
		_ = ts.Exec(args[1], args[2:]...) // What it asks about may not be there yet.
		return ts.ReadFile("stdout")
	})
}

// poll is how a script waits for another process, which has no other way to signal it.
func poll(ts *testscript.TestScript, pattern string, read func() string) string {
	wanted, giveUp := regexp.MustCompile("(?m)"+pattern), time.Now().Add(time.Minute)
	for ; ; time.Sleep(20 * time.Millisecond) {
		if content := read(); wanted.MatchString(content) {
			return wanted.FindString(content)
		} else if time.Now().After(giveUp) {
			ts.Fatalf("no match for %q in:\n%s", pattern, content)
		}
	}
}

// send HUP|INT|TERM signals the program that was last put in the background.
func send(ts *testscript.TestScript, _ bool, args []string) {
	background := ts.BackgroundCmds()
	signal := map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM}[args[0]]
	ts.Check(background[len(background)-1].Process.Signal(signal))
}

// postgres sets $POSTGRES to the URL of an empty database, with the password "hunter2", which the server ignores.
func postgres(ts *testscript.TestScript, _ bool, _ []string) {
	url := testdb.Postgres(ts.Value(testKey{}).(testing.TB))
	ts.Setenv("POSTGRES", strings.Replace(url, "@", ":hunter2@", 1))
}

// certificate CERT KEY writes a new self-signed certificate for 127.0.0.1.
func certificate(ts *testscript.TestScript, _ bool, args []string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	ts.Check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}
