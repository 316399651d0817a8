package process

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/workflowd/workflowd/test/internal/rig"
)

// asFirstProcess starts the daemon as a container would, or skips the test.
func asFirstProcess(t *testing.T, output *strings.Builder, dir, binary string, args ...string) *exec.Cmd {
	t.Helper()
	inContainer := func(script string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", "mount -t proc proc /proc && " + script, binary}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), token)
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	if err := inContainer("true").Run(); err != nil {
		t.Skipf("this user cannot make a container: %v", err)
	}
	cmd := inContainer(`exec "$0" "$@"`)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

// A zombie keeps its folder in /proc, so "reaped" ends only if there are none.
const orphans = `
jobs:
  leave:
    run: |
      sh -c 'true & echo $!' >>pids
      setsid -w sh -c 'sleep 600 & echo $!' >>pids
      timeout 600 sh -c 'sleep 600 & echo $!' >>pids
  detach:
    run: setsid -w sh -c 'sh -c "until [ -e ended ]; do sleep 0.01; done" >/dev/null 2>&1 & echo $!' >>pids
  reaped:
    needs: [leave, detach]
    timeout: 30s
    run: |
      touch ended
      for pid in $(cat pids); do while [ -e /proc/$pid ]; do sleep 0.01; done; done
  status: {needs: reaped, run: exit 7}
`

func TestAsAContainersFirstProcess(t *testing.T) {
	binary := rig.Build(t, "./cmd/workflowd")
	t.Run("orphans are reaped and statuses kept", func(t *testing.T) {
		var output strings.Builder
		dir := t.TempDir()
		err := asFirstProcess(t, &output, dir, binary, "run", write(t, dir+"/w.yaml", orphans)).Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(output.String(), "exit code 7") {
			t.Errorf("got %v:\n%s", err, &output)
		}
	})
	t.Run("one SIGTERM drains", func(t *testing.T) {
		var output strings.Builder
		dir := t.TempDir()
		write(t, dir+"/w.yaml", "schedule: {every: 1s}\njobs: {a: {run: touch begun}}")
		cmd := asFirstProcess(t, &output, dir, binary, "serve", "--listen=127.0.0.1:0", "--workflows=.")
		rig.Until(t, "a job to run", func() bool { _, err := os.Stat(dir + "/begun"); return err == nil })
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || !strings.Contains(output.String(), "msg=stopped") {
			t.Errorf("got %v:\n%s", err, &output)
		}
	})
}
