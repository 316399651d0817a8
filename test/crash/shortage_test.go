//go:build linux

package crash

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/workflowd/workflowd/test/internal/rig"
)

const starved = `
jobs:
  gate: {signal: go}
  command: {run: 'echo 1 > $WORKFLOWD_OUTPUT', needs: gate, timeout: 1m}
  isolated: {uses: noop, isolate: true, needs: gate}
`

func testAShortageOfDescriptorsUsesNoAttempt(t *testing.T, binary string) {
	s := newSite(t, binary, starved)
	s.serve()
	token := strings.TrimPrefix(s.env[2], "WORKFLOWD_TOKEN=")
	ask := func(path string) {
		if status, body := s.daemon.Ask(t.Context(), token, "POST", "/api/v1"+path, "{}"); status/100 != 2 {
			t.Fatal(status, body)
		}
	}
	ask("/workflows/w/runs")

	var usual unix.Rlimit
	must(t, unix.Prlimit(s.daemon.PID(), unix.RLIMIT_NOFILE, nil, &usual))
	must(t, unix.Prlimit(s.daemon.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
	// This goes by the connection that is open already.
	ask("/runs/1/signals/go")
	rig.Until(t, "both jobs to wait", func() bool { return strings.Count(s.daemon.LogText(), "a job waits to start") == 2 })
	must(t, unix.Prlimit(s.daemon.PID(), unix.RLIMIT_NOFILE, &usual, nil))

	s.finish("command/1=succeeded gate/1=succeeded isolated/1=succeeded")
	if log := s.command("logs", "1", "command"); !strings.Contains(log, "too many open files") {
		t.Errorf("the log is %q", log)
	}
}
