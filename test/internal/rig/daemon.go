//go:build linux

package rig

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits before it calls something a hang.
const Patience = 90 * time.Second

// Daemon is a "workflowd serve" on a free port of the loopback interface.
type Daemon struct {
	process   *os.Process
	listening chan struct{}
	exited    chan struct{}

	mu  sync.Mutex
	url string
	log []LogLine
}

// LogLine is a line of a daemon's standard error. One that is not JSON, such as
// a line of a panic, has only its Text.
type LogLine struct {
	Time    time.Time `json:"time"`
	Message string    `json:"msg"`
	URL     string    `json:"url"`
	Text    string    `json:"-"`
}

// Serve starts a daemon, and does not wait for it. Env is added to its environment,
// and should have a WORKFLOWD_TOKEN so that it writes no file in the user's home.
// It is killed when the test ends, or when this process does.
func Serve(t testing.TB, binary string, env []string, flags ...string) *Daemon {
	t.Helper()
	cmd := exec.Command(binary, append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json", "--log-level=warn"}, flags...)...)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	d := &Daemon{process: cmd.Process, listening: make(chan struct{}), exited: make(chan struct{})}
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			d.note(lines.Text())
		}
		_ = cmd.Wait() // Being killed is the usual end.
		close(d.exited)
	}()
	t.Cleanup(d.Kill)
	return d
}

func (d *Daemon) note(text string) {
	line := LogLine{Text: text}
	_ = json.Unmarshal([]byte(text), &line) // See LogLine.
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.log = append(d.log, line); line.Message == "listening" {
		d.url = line.URL
		close(d.listening)
	}
}

// PID is the daemon's process id.
func (d *Daemon) PID() int { return d.process.Pid }

// URL is the daemon's address, or "" until it listens.
func (d *Daemon) URL() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.url
}

// Log returns what the daemon has logged so far.
func (d *Daemon) Log() []LogLine {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.log)
}

// LogText is [Daemon.Log] as it was printed.
func (d *Daemon) LogText() string {
	var text strings.Builder
	for _, line := range d.Log() {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

// AwaitListening returns the daemon once it takes requests.
func (d *Daemon) AwaitListening(t testing.TB) *Daemon {
	t.Helper()
	select {
	case <-d.listening:
	case <-d.exited:
		t.Fatalf("the daemon exited as it started:\n%s", d.LogText())
	case <-time.After(Patience):
		t.Fatalf("the daemon did not start:\n%s", d.LogText())
	}
	return d
}

// Exited reports whether the process has ended.
func (d *Daemon) Exited() bool {
	select {
	case <-d.exited:
		return true
	default:
		return false
	}
}

// Signal signals the daemon, unless it has ended.
func (d *Daemon) Signal(signal syscall.Signal) { _ = d.process.Signal(signal) }

// Kill is kill -9. It returns once the process is gone.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	<-d.exited
}

// Drain sends SIGTERM, and waits for the daemon to exit.
func (d *Daemon) Drain(t testing.TB) {
	t.Helper()
	d.Signal(syscall.SIGTERM)
	select {
	case <-d.exited:
	case <-time.After(Patience):
		t.Fatalf("the daemon did not stop:\n%s", d.LogText())
	}
}
