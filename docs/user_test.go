package docs_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// defaultURL is where the manual finds the daemon. No test may go there.
const defaultURL = "http://127.0.0.1:8420"

var (
	listening = regexp.MustCompile(`msg=listening url=(\S+)`)
	address   = regexp.MustCompile(`://|--server|--listen|WORKFLOWD_SERVER|WORKFLOWD_DB`)
)

func build(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "workflowd")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "../cmd/workflowd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// user is a reader of the manual, in a copy of testdata with a daemon of their own.
// On the daemon, run 1 waits for the signal "publish". There and in workflowd.db,
// run 2 has failed, and will succeed if it is retried.
type user struct {
	t      *testing.T
	dir    string
	env    []string
	server string
}

// newcomer is a user in an empty folder, with no daemon.
func newcomer(t *testing.T, binary string) *user {
	u := &user{t: t, dir: t.TempDir()}
	u.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WORKFLOWD_") })
	u.env = append(u.env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "GOPROXY=off", "CURL_HOME="+u.dir)
	return u
}

func newUser(t *testing.T, binary string) *user {
	u := newcomer(t, binary)
	u.env = append(u.env, "WORKFLOWD_TOKEN=the-token-of-the-manual", "WORKFLOWD_INPUTS=inputs.json")
	if err := os.CopyFS(u.dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	u.run("mkdir workflows plugins backups bin; printf 'fail-with-body\nnoproxy *\n' > .curlrc")
	for page, file := range map[string]string{"../README.md": "workflows/nightly.yaml", "guides/cache.md": "sales.yaml", "guides/artifacts.md": "menu.yaml"} {
		_, workflow, _ := strings.Cut(read(t, page), "```yaml\n")
		workflow, _, _ = strings.Cut(workflow, "```")
		if err := os.WriteFile(filepath.Join(u.dir, file), []byte(workflow), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	server, stop := u.serve("workflowd serve --db daemon.db --workflows served --accept-deploys")
	t.Cleanup(stop)
	u.server, u.env = server, append(u.env, "WORKFLOWD_SERVER="+server)
	u.run(`workflowd start approval
		workflowd start nightly --param region=nowhere --wait || test $? = 1
		workflowd run nightly.yaml
		workflowd run nightly.yaml --param region=nowhere || test $? = 1
		workflowd backup bin/demo.db
		cp bin/demo.db backups/2026-12-31.db`)
	return u
}

// follow does what a line of the manual says.
func (u *user) follow(line string) {
	u.t.Helper()
	switch {
	case address.MatchString(strings.ReplaceAll(line, defaultURL, "")):
		u.t.Fatalf("this may name a server that is not the test's; add its block to notRun:\n%s", line)
	case strings.HasPrefix(line, "workflowd serve"):
		_, stop := u.serve(line)
		stop()
	default:
		u.run(strings.ReplaceAll(line, defaultURL, u.server))
	}
}

func (u *user) shell(script string) *exec.Cmd {
	// The limit allows for a first plugin build, which compiles the standard library.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.dir, u.env, time.Second
	return cmd
}

// pluginBuilds take turns, so that only the first fills Go's cache.
var pluginBuilds sync.Mutex

func (u *user) run(script string) (printed string) {
	u.t.Helper()
	if strings.Contains(script, "plugin build") {
		pluginBuilds.Lock()
		defer pluginBuilds.Unlock()
	}
	out, err := u.shell(script).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return string(out)
}

// serve starts a daemon on a free port, and checks that it loads its files and is healthy.
func (u *user) serve(line string) (url string, stop func()) {
	u.t.Helper()
	cmd := u.shell("exec " + line + " --listen 127.0.0.1:0")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	var said string
	for lines := bufio.NewScanner(log); !listening.MatchString(said) && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports a daemon that had died.
		rest, _ := io.ReadAll(log)
		if err := cmd.Wait(); err != nil {
			u.t.Errorf("%s\n%v\n%s%s", line, err, said, rest)
		}
	}
	found := listening.FindStringSubmatch(said)
	if found == nil || !strings.Contains(said, "failed_files=0") || !healthy(found[1]) {
		stop()
		u.t.Fatalf("%s\ndid not start well:\n%s", line, said)
	}
	return found[1], stop
}

func healthy(url string) bool {
	response, err := http.Get(url + "/healthz")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
