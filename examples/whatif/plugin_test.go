package whatif

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/engine/enginetest"
	"github.com/workflowd/workflowd/job"
)

var setup = enginetest.Setup{Register: Register}

func storedRows(t *testing.T, path string) (count int) {
	t.Helper()
	db, err := open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.QueryRow("SELECT count(*) FROM comparisons").Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}

func TestScenarios(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		db := filepath.Join(t.TempDir(), "what if?.db")
		all := []string{"deck", "lighting", "piers"}
		for scenario, want := range map[string]map[string]Summary{
			"dear-steel": {
				"materials": {130_000, 150_000, []string{"deck"}},
				"weeks":     {22, 22, nil},
				"margin":    {76_000, 56_000, []string{"deck"}},
			},
			"night-shift": {
				"labour": {120_000, 133_000, all},
				"weeks":  {22, 12, all},
				"cost":   {294_000, 290_000, all},
				"margin": {76_000, 80_000, all},
			},
		} {
			for range 2 {
				run := e.Start("whatif", enginetest.Params{"db": db, "scenario": scenario}).Wait()
				run.Want(job.Succeeded, nil)
				for name, summary := range want {
					if got := enginetest.Output[Summary](run, name); !reflect.DeepEqual(got, summary) {
						t.Errorf("%s of %s is %v, want %v", name, scenario, got, summary)
					}
				}
			}
		}
		if got, want := storedRows(t, db), len(needs)*(2+3); got != want {
			t.Errorf("%d rows are stored, want %d: one for each scenario, measure and part", got, want)
		}
	})
}

func TestAFailedJobKeepsItsOldRows(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		db := filepath.Join(t.TempDir(), "whatif.db")
		e.Start("whatif", enginetest.Params{"db": db}).Wait().Want(job.Succeeded, nil)
		e.Stub("cost", job.Typed(func(ctx context.Context, p Params) (job.None, error) {
			m := measure{Params: p, name: "cost", tx: transactionOf(ctx)}
			return job.None{}, errors.Join(m.clear(ctx), errors.New("halfway"))
		}))
		run := e.Start("whatif", enginetest.Params{"db": db}).Wait()
		run.Want(job.Failed, enginetest.Jobs{"cost": job.Failed, "margin": job.UpstreamFailed})
		if got, cause := storedRows(t, db), run.Result("cost").Error; got != 2*len(needs) || cause != "halfway" {
			t.Errorf("%d rows are left after %q", got, cause)
		}
	})
}

func TestTheListenerRefusesAnUnknownScenario(t *testing.T) {
	enginetest.Test(t, setup, func(t *testing.T, e *enginetest.Engine) {
		run := e.Start("whatif", enginetest.Params{"db": filepath.Join(t.TempDir(), "whatif.db"), "scenario": "flood"}).Wait()
		run.Want(job.Failed, enginetest.Jobs{"materials": job.Cancelled})
		if cause := run.Record().Error; !strings.Contains(cause, `no scenario "flood" (it has baseline,dear-steel,night-shift)`) {
			t.Errorf("the run failed with %q", cause)
		}
	})
}

func TestOtherWorkflowsAreLeftAlone(t *testing.T) {
	other := &job.Workflow{Name: "other", Jobs: []job.Job{{Name: "only", Func: job.Typed(func(ctx context.Context, _ job.None) (bool, error) {
		return ctx.Value(transactionKey{}) != nil, nil
	})}}}
	enginetest.Test(t, enginetest.Setup{Register: Register, Workflows: []*job.Workflow{other}}, func(t *testing.T, e *enginetest.Engine) {
		if enginetest.Output[bool](e.Start("other", nil).Wait(), "only") {
			t.Error("another workflow's job was given a transaction")
		}
	})
}
