//go:build linux

package crash

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/test/internal/rig"
)

// The items are more than the workers, so that some have never run when the first are suspected.
const crashing = `
jobs:
  list: {run: 'echo [1,2,3,4,5,6] > $WORKFLOWD_OUTPUT'}
  culprit: {uses: misbehave, for_each: list, with: {how: %s}}
  bystander: {uses: bystand, priority: 1}
`

func TestAJobThatCrashesTheDaemonFailsAlone(t *testing.T) {
	t.Parallel()
	binary := rig.Build(t, misbehaving)
	for _, c := range []struct {
		how, cause string
		db         func(testing.TB) string
		nodes      int
	}{
		{"goroutine", "ended with panic: the goroutine's own...jobs.go:", testdb.SQLite, 1},
		{"straggler", "ended with panic: the straggler's own", testdb.SQLite, 1},
		{"killed", "was killed", testdb.SQLite, 1},
		{"exit", "exited with status 7", testdb.Postgres, 2},
	} {
		t.Run(c.how, func(t *testing.T) {
			s, name := newSite(t, binary, fmt.Sprintf(crashing, c.how)), c.db(t)
			flags := []string{"--workflows", s.dir, "--db", name, "--workers=3"}
			if c.nodes > 1 {
				flags = append(flags, "--lease=2s")
			}
			daemons := make([]*rig.Daemon, c.nodes)
			for i := range daemons {
				daemons[i] = rig.Serve(t, binary, s.env, flags...).AwaitListening(t)
			}
			db, err := rig.OpenSQL(name)
			must(t, err)
			defer db.Close()
			// run restarts what dies, as a supervisor would, until the run has ended.
			run := func(id int) (crashes int) {
				rig.Attempt(t, s.env, binary, "start", "w", "--server", daemons[0].AwaitListening(t).URL())
				rig.Until(t, "the culprit's end", func() (ended bool) {
					for i, d := range daemons {
						if d.Exited() {
							daemons[i], crashes = rig.Serve(t, binary, s.env, flags...), crashes+1
						}
					}
					err := db.QueryRow("SELECT count(*) > 0 FROM results WHERE run_id = $1 AND job = 'culprit'", id).Scan(&ended)
					return err == nil && ended
				})
				return crashes
			}

			if crashes := run(1); crashes < 2 || crashes > 3 {
				t.Errorf("the daemon crashed %d times", crashes)
			}
			want := map[string]string{}
			for item := range 6 {
				want[fmt.Sprintf("culprit[%d]", item)] = "failed..." + strings.Split(c.cause, "...")[0]
			}
			expectResults(t, name, 1, want)
			if c.nodes == 1 {
				expectResults(t, name, 1, map[string]string{"culprit[0]": "failed 3 the job crashed: its process " + c.cause})
				rig.Until(t, "the bystander's success", func() (ended bool) {
					err := db.QueryRow("SELECT status = 'succeeded' FROM results WHERE job = 'bystander'").Scan(&ended)
					return err == nil && ended
				})
				// What is known of a culprit outlasts a crash that has another cause.
				daemons[0].Kill()
				daemons[0] = rig.Serve(t, binary, s.env, flags...)
			}
			if crashes := run(2); crashes > 0 {
				t.Errorf("a known culprit crashed the daemon %d times more", crashes)
			}
			var failed int
			must(t, db.QueryRow("SELECT count(*) FROM results WHERE job = 'bystander' AND status <> 'succeeded'").Scan(&failed))
			if failed > 0 {
				t.Error("the bystander failed")
			}
		})
	}
}
