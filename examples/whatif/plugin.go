// Package whatif is a plugin that compares a scenario of a project with its
// baseline. Its workflow is a dependency map, and one factory makes every job.
package whatif

import (
	"context"
	"errors"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/registry"
)

const workflow = "whatif"

// Params are the params of a run.
type Params struct {
	// DB is the SQLite file of plans and comparisons. A new one gets a sample project.
	DB       string `json:"db" param:"required"`
	Project  string `json:"project"`
	Scenario string `json:"scenario"`
}

// needs has the measures that each measure is worked out from.
var needs = map[string][]string{
	"materials": {},
	"labour":    {},
	"weeks":     {},
	"overheads": {"weeks"},
	"cost":      {"materials", "labour", "overheads"},
	"margin":    {"cost"},
}

// queries give each measure's figure for each part of the project. They read
// plan, which has the parts, and upstream, which has the stored measures.
var queries = map[string]string{
	"materials": "SELECT part, tonnes * price FROM plan",
	"labour":    "SELECT part, hours * wage FROM plan",
	"weeks":     "SELECT part, hours / (40.0 * crew) FROM plan",
	"overheads": "SELECT part, value * 2000 FROM upstream WHERE measure = 'weeks'",
	"cost":      "SELECT part, sum(value) FROM upstream WHERE measure IN ('materials', 'labour', 'overheads') GROUP BY part",
	"margin":    "SELECT part, fee - value FROM plan JOIN upstream USING (part) WHERE measure = 'cost'",
}

// Register is the plugin's entry point.
func Register(r *registry.Registry) error {
	w := job.FromMap(workflow, needs, comparison, job.Retry(3))
	w.Params = job.ParamsOf(Params{Project: "bridge", Scenario: "dear-steel"})

	r.Use(inTransaction)
	return errors.Join(
		r.AddWorkflow(w),
		r.AddJobListener("whatif.gate", gate{}, listener.Workflow(workflow)),
	)
}

// comparison makes the job of one measure. Clearing its old rows first makes it
// safe to run again.
func comparison(name string) job.Func {
	return job.Typed(func(ctx context.Context, p Params) (Summary, error) {
		m := measure{Params: p, name: name, tx: transactionOf(ctx)}
		if err := m.clear(ctx); err != nil {
			return Summary{}, err
		}
		before, err := m.load(ctx, baseline)
		if err != nil {
			return Summary{}, err
		}
		after, err := m.load(ctx, p.Scenario)
		if err != nil {
			return Summary{}, err
		}
		rows := diff(before, after)
		return summarise(rows), m.store(ctx, rows)
	})
}
