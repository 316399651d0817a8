//go:build linux

package crash

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/test/internal/rig"
)

const chain = `
jobs:
  first: {uses: steps.note}
  long: {uses: steps.note, needs: first}
  next: {uses: steps.note, needs: long}
`

// The first attempt leaves two processes in the background, one outside its
// process group. The second reports those of them that are still alive.
const background = `
jobs:
  job:
    retry: {attempts: 2, backoff: 1ms}
    timeout: TIMEOUT
    run: |
      if [ "$WORKFLOWD_ATTEMPT" = 1 ]; then
        sleep 600 & inside=$!
        setsid sleep 600 & echo $inside $! >pids
        echo job/1 $inside $! >"$CALLS"
        wait
      fi
      echo job/2 $(for pid in $(cat pids); do grep -ls sleep /proc/$pid/cmdline; done) >"$CALLS"
`

func TestTheRealBinary(t *testing.T) {
	t.Parallel()
	binary, plugin := rig.Build(t, "./cmd/workflowd"), filepath.Join(t.TempDir(), "steps.so")
	rig.Run(t, nil, binary, "plugin", "build", "testdata/steps", "-o", plugin)

	// beginChain returns once the job long is running, with its idempotency key.
	beginChain := func(t *testing.T) (*site, string) {
		s := newSite(t, binary, chain)
		s.serve("--plugin", plugin)
		s.command("start", "w")
		s.expect("first/1")
		return s, s.expect("long/1")[0]
	}
	resumeChain := func(s *site, key string) {
		s.serve("--plugin", plugin)
		if again := s.expect("long/2")[0]; again != key {
			s.t.Errorf("the idempotency key was %s, and is now %s", key, again)
		}
		s.expect("next/1")
		s.finish("first/1=succeeded long/1=interrupted long/2=succeeded next/1=succeeded")
	}

	t.Run("an isolated job harms nothing else", func(t *testing.T) { testAnIsolatedJobHarmsNothingElse(t, binary) })
	t.Run("a shortage of descriptors uses no attempt", func(t *testing.T) { testAShortageOfDescriptorsUsesNoAttempt(t, binary) })
	t.Run("only the interrupted job runs again", func(t *testing.T) { resumeChain(beginChain(t)) })

	t.Run("a run waits for a missing plugin", func(t *testing.T) {
		s, key := beginChain(t)
		s.serve()
		if status := s.command("status", "1"); !strings.Contains(status, `waits for the job type "steps.note"`) {
			t.Errorf("the status does not name the missing job type:\n%s", status)
		}
		resumeChain(s, key)
	})

	for _, c := range []struct {
		name, timeout, firstAttempt string
		stop                        func(*site)
	}{
		{"kill -9", "1h", "interrupted", func(s *site) { s.serve() }},
		{"a timeout", "1s", "failed", func(*site) {}},
		{"a cancel", "1h", "cancelled", func(s *site) {
			s.command("cancel", "1")
			s.finish("job/1=cancelled")
			s.command("retry", "1")
		}},
	} {
		t.Run("no background process outlives "+c.name, func(t *testing.T) {
			s := newSite(t, binary, strings.Replace(background, "TIMEOUT", c.timeout, 1))
			s.serve()
			s.command("start", "w")
			killAtEnd(t, s.expect("job/1"))
			c.stop(s)
			if alive := s.expect("job/2"); len(alive) > 0 {
				t.Errorf("the second attempt met processes of the first: %v", alive)
			}
			s.finish("job/1=" + c.firstAttempt + " job/2=succeeded")
		})
	}
}

// killAtEnd tidies up after a test that fails. On Linux an [os.Process] stays tied
// to its process, even if the id is given to another.
func killAtEnd(t *testing.T, pids []string) {
	for _, text := range pids {
		pid, err := strconv.Atoi(text)
		must(t, err)
		process, err := os.FindProcess(pid)
		must(t, err)
		t.Cleanup(func() { _ = process.Kill() })
	}
}
