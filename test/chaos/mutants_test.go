//go:build linux

package chaos

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/test/chaos/check"
	"github.com/workflowd/workflowd/test/internal/rig"
)

// mutant is workflowd with one bug, which the checker must find.
type mutant struct {
	name    string
	breaks  check.Promise
	cluster bool
	edits   []edit
}

// edit replaces text that occurs once in a file of the module. A mutant has at
// most one for each file.
type edit struct{ file, old, new string }

// The short form tries the first, and of the rest only that their edits apply.
var mutants = []mutant{
	{name: "the key changes with the attempt", breaks: check.StableKey, edits: []edit{
		{"engine/attempt.go", "a.nonce, a.generation, info.Job", "a.nonce, a.generation+100*info.Attempt, info.Job"},
	}},
	{name: "a restart runs finished jobs again", breaks: check.RunsOnce, edits: []edit{
		{"engine/recovery.go", "st.record(v, result)", `
			if result.Status == job.Succeeded && v.job.NeedsWorker() && v.job.ForEach == "" {
				v.ensureTask().Attempt = result.Attempts
				continue
			}
			st.record(v, result)`},
		{"store/results.go", `"INSERT INTO results ({columns}) {rows}"`, `"INSERT INTO results ({columns}) {rows} ON CONFLICT DO NOTHING"`},
		{"store/tasks.go", `"INSERT INTO past_attempts ({columns}) {rows}"`, `"INSERT INTO past_attempts ({columns}) {rows} ON CONFLICT DO NOTHING"`},
	}},
	{name: "a join fires early", breaks: check.AfterInputs, edits: []edit{
		{"engine/recovery.go", "int32(len(g.Up[i]))", "int32(min(1, len(g.Up[i])))"},
	}},
	{name: "jobs start before the commit", breaks: check.AfterInputs, edits: []edit{
		{"engine/commit.go", "\tif err := tx.Commit(); err != nil {", `
			st.launch(st.effects.launches, nil)
			st.effects.launches = nil
			time.Sleep(2 * time.Millisecond)
			if err := tx.Commit(); err != nil {`},
	}},
	{name: "requests are acknowledged before the commit", breaks: check.Durable, edits: []edit{
		{"engine/commit.go", "\tif err := tx.Commit(); err != nil {", `
			for _, r := range b.requests {
				if r.err == nil && r.committed != nil {
					r.committed()
				}
				r.answer(r.err)
			}
			if len(b.requests) > 0 {
				time.Sleep(30 * time.Millisecond)
			}
			b.requests = nil
			if err := tx.Commit(); err != nil {`},
	}},
	{name: "an interruption uses up an attempt", breaks: check.Recovers, edits: []edit{
		{"engine/outcome.go", "v.task.Interruptions++", "v.task.Interruptions++; v.task.Failures++"},
	}},
	{name: "recover: false is ignored", breaks: check.Recovers, edits: []edit{
		{"engine/outcome.go", "case v.job.NoRecover:", "case false:"},
	}},
	{name: "clean-up jobs are cancelled too", breaks: check.FollowsRules, edits: []edit{
		{"store/runs.go", "return r.Cancels >= ForcedCancel", "return true"},
	}},
	{name: "listeners' calls are not stored", breaks: check.Heard, edits: []edit{
		{"engine/owed.go", "st.tx.AddCalls(&row.CallRow)", ""},
	}},
	{name: "a cancelled run succeeds", breaks: check.RightOutcome, edits: []edit{
		{"engine/supervisor.go", "return job.Cancelled", "return job.Succeeded"},
	}},
	{name: "a restart fires slots again", breaks: check.OneRunASlot, edits: []edit{
		{"engine/schedules.go", "range st.tx.Schedules() {", `range st.tx.Schedules() {
			if row.NextAt != 0 && row.LastAt != 0 {
				row.HandledUntil, row.NextAt = row.LastAt-1, row.LastAt
			}`},
		{"engine/fire.go", "if mayBeTaken &&", "if false && mayBeTaken &&"},
	}},
	{name: "commands outlive the daemon", breaks: check.NoLeftovers, edits: []edit{
		{"internal/command/watchdog.sh", "for group in $(set); do", "exit; for group in $(set); do"},
	}},
	{name: "a stale attempt is not fenced", breaks: check.TrueResult, cluster: true, edits: []edit{
		{"engine/outcome.go", "\tv := ex.vertex\n", `
			v := ex.vertex
			if r := st.runs[ex.info.RunID]; v == nil && r != nil && o.err == nil {
				if late := r.find(ex.info.Job); late != nil && late.task != nil {
					v = late
				}
			}
`},
	}},
	{name: "each node has pools of its own", breaks: check.WithinLimits, cluster: true, edits: []edit{
		{"engine/recovery.go", "t.State == store.TaskRunning && t.NodeID != st.self.ID", "false"},
	}},
}

// overlay writes the mutant's files, and returns the file that "go build -overlay" takes.
func (m mutant) overlay(t *testing.T) string {
	t.Helper()
	dir, replace := t.TempDir(), map[string]string{}
	for _, e := range m.edits {
		original := filepath.Join(rig.Root(), e.file)
		text, err := os.ReadFile(original)
		must(t, err)
		if n := strings.Count(string(text), e.old); n != 1 {
			t.Fatalf("%s has %q %d times, not once: bring the mutant up to date", e.file, e.old, n)
		}
		replace[original] = filepath.Join(dir, filepath.Base(e.file))
		must(t, os.WriteFile(replace[original], []byte(strings.Replace(string(text), e.old, e.new, 1)), 0o600))
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)
	path := filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestTheCheckerCatchesMutants(t *testing.T) {
	overlap(t)
	seed := chooseSeed(t)
	for i, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := m.overlay(t)
			if i > 0 && !*full {
				return
			}
			s := scenario{binary: rig.Build(t, chaosd, "-overlay", overlay), seed: seed, cluster: m.cluster, starts: 20, pauseEvery: 1}
			// A bug that needs luck to show gets more faults.
			for _, s.kills = range []int{5, 15, 45, 90} {
				if ways := play(t, s).Broken[m.breaks]; len(ways) > 0 {
					t.Logf("caught %d times in %d kills: %s", len(ways), s.kills, ways[0])
					return
				}
			}
			t.Errorf("the checker did not see this promise broken: %s", m.breaks)
		})
	}
}
