//go:build linux

package chaos

import (
	"slices"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/test/chaos/check"
	"github.com/workflowd/workflowd/test/chaos/model"
	"github.com/workflowd/workflowd/test/internal/rig"
)

// mutant is a bug that is put into the system from outside the engine, and which
// the checker must find. The zero mutant is no bug.
type mutant struct {
	// name goes into the environment, where chaosd and its command job may act on it.
	name   model.Mutant
	breaks check.Promise
	// finding is part of what the checker must say, so that a side effect of the
	// bug does not pass for the bug itself.
	finding               string
	cluster, withSaboteur bool
	// ofFeature is true if it needs the features.
	ofFeature bool

	// files changes what the daemons are given. The checker goes by the original.
	files    func(map[string]*model.Workflow, *model.Config)
	requests meddler
	// atFirst is SQL for the empty tables, and whileDown for after each end of the one daemon.
	atFirst, whileDown string
}

// The short form tries only the first.
var mutants = []mutant{
	{name: model.KeyChanges, breaks: check.StableKey, finding: "and attempt"},
	{
		name: "a restart runs finished jobs again", breaks: check.RunsOnce, finding: "began twice",
		whileDown: `DELETE FROM results WHERE job = 'aside' AND status = 'succeeded' AND attempts = 1
			AND run_id IN (SELECT id FROM runs WHERE status = 'running')`,
	},
	{
		name: "a join fires early", breaks: check.AfterInputs, finding: "began before right",
		files: func(workflows map[string]*model.Workflow, _ *model.Config) {
			workflows["slow"].Jobs["join"].Needs = []string{"left"}
		},
	},
	{name: model.StartsEarly, breaks: check.AfterInputs, finding: "was committed"},
	{name: "requests are acknowledged before the commit", breaks: check.Durable, finding: "was acknowledged", requests: acknowledgeEarly},
	{
		name: "an interruption uses up an attempt", breaks: check.Recovers, finding: "failures, with",
		whileDown: "UPDATE tasks SET failures = failures + 1 WHERE state = 'running'",
	},
	{
		name: "recover: false is ignored", breaks: check.Recovers, finding: "in a row left an attempt",
		files: func(workflows map[string]*model.Workflow, _ *model.Config) {
			for _, w := range workflows {
				for _, j := range w.Jobs {
					j.Recover = nil
				}
			}
		},
	},
	{name: "clean-up jobs are cancelled too", breaks: check.FollowsRules, finding: `"always") was cancelled`, requests: withField("/cancel", "force")},
	{name: "listeners' calls are not stored", breaks: check.Heard, finding: "no listener heard", whileDown: "DELETE FROM listener_calls"},
	{
		name: "a cancelled run succeeds", breaks: check.RightOutcome, finding: "it ended succeeded",
		atFirst: `CREATE TRIGGER mutant BEFORE UPDATE ON runs WHEN NEW.status = 'cancelled' AND NEW.parent_id IS NULL BEGIN
			UPDATE runs SET status = 'succeeded', finished_at = NEW.finished_at WHERE id = NEW.id;
			SELECT RAISE(IGNORE);
		END`,
	},
	{
		name: "a restart fires slots again", breaks: check.OneRunASlot, finding: "is 0s after",
		// A daemon looks for a slot's run before it starts one. So the last run's slot
		// is hidden until that slot has a second run.
		atFirst: `CREATE TABLE hidden (run_id INTEGER, slot TEXT);
			CREATE TRIGGER mutant AFTER INSERT ON runs WHEN NEW.workflow = 'every-slot' BEGIN
				UPDATE runs SET scheduled_at = NEW.scheduled_at WHERE id IN (SELECT run_id FROM hidden WHERE slot = NEW.scheduled_at);
			END`,
		whileDown: `INSERT INTO hidden SELECT r.id, r.scheduled_at FROM runs r JOIN schedules s ON s.workflow = r.workflow
				WHERE r.workflow = 'every-slot' AND r.scheduled_at = s.last_at AND r.finished_at IS NOT NULL;
			UPDATE runs SET scheduled_at = NULL WHERE id IN (SELECT run_id FROM hidden JOIN schedules ON workflow = 'every-slot' AND slot = last_at);
			UPDATE schedules SET handled_until = created_at, next_at = last_at WHERE workflow = 'every-slot' AND last_at IS NOT NULL`,
	},
	{
		name: "a restart loses a run that had ended", breaks: check.KeptPrivate, finding: "was stored, and is gone",
		whileDown: `DELETE FROM runs WHERE id = (SELECT min(id) FROM runs WHERE workflow = 'every-slot' AND finished_at IS NOT NULL
			AND id NOT IN (SELECT run_id FROM listener_calls))`,
	},
	{
		name: "a restart forgets who crashed", breaks: check.HasCulprit, finding: "daemons down", withSaboteur: true,
		whileDown: "UPDATE tasks SET crashes = 0 WHERE job = 'saboteur' AND attempt < 4",
	},
	{
		name: "a bystander is blamed", breaks: check.HasCulprit, finding: "was blamed",
		whileDown: "UPDATE past_attempts SET status = 'failed', error = 'the job crashed: the process died' WHERE status = 'interrupted' AND job LIKE 'step%'",
	},
	{name: model.CommandsOutlive, breaks: check.NoLeftovers, finding: "met a process"},
	{name: model.NotFenced, breaks: check.TrueResult, finding: "has the output", cluster: true},
	{
		name: model.PoolsOfItsOwn, breaks: check.WithinLimits, finding: "in pool", cluster: true,
		files: func(_ map[string]*model.Workflow, c *model.Config) {
			c.Pools = map[string]model.Limit{model.Pool: {Slots: mostNodes * model.PoolSlots}}
		},
	},
}

func TestTheCheckerCatchesMutants(t *testing.T) {
	overlap(t)
	seed, binary, tried := chooseSeed(t), rig.Build(t, chaosd), mutants[:1]
	if *full {
		tried = slices.Clone(mutants)
		for _, f := range features() {
			for _, m := range f.mutants {
				m.ofFeature = true
				tried = append(tried, m)
			}
		}
	}
	for _, m := range tried {
		t.Run(string(m.name), func(t *testing.T) {
			s := scenario{binary: binary, seed: seed, mutant: m, cluster: m.cluster, withSaboteur: m.withSaboteur, withFeatures: m.ofFeature, starts: 20, pauseEvery: 1}
			// A bug that needs luck to show gets more faults.
			for _, s.kills = range []int{5, 15, 45, 90} {
				ways := slices.DeleteFunc(play(t, s).Broken[m.breaks], func(way string) bool { return !strings.Contains(way, m.finding) })
				if len(ways) > 0 {
					t.Logf("caught %d times in %d kills: %s", len(ways), s.kills, ways[0])
					return
				}
			}
			t.Errorf("the checker did not see this promise broken, with %q: %s", m.finding, m.breaks)
		})
	}
}
