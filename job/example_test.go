package job_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

func ExampleNewWorkflow() {
	type Params struct {
		Schema string `json:"schema"`
	}
	list := func(_ context.Context, p Params) ([]string, error) { return []string{p.Schema + ".users"}, nil }
	extract := func(_ context.Context, table string) (rows int, err error) { return len(table), nil }
	report := func(_ context.Context, tables []string, rows []int) (string, error) {
		return fmt.Sprint(tables, rows), nil
	}

	w := job.NewWorkflow("nightly", Params{Schema: "public"})
	tables := job.Then(w, "tables", w.Input(), list)
	rows := job.ForEach(w, "extract", tables, extract, job.MaxParallel(4), job.Retry(3))
	job.Join(w, "report", tables, rows, report)

	g, err := job.Compile(w.Workflow)
	if err != nil {
		panic(err)
	}
	for _, j := range g.Jobs {
		fmt.Println(j.Name, "needs", j.Needs)
	}
	// Output:
	// tables needs []
	// extract needs [tables]
	// report needs [tables extract]
}

func ExampleFromMap() {
	needs := map[string][]string{"load": {"report"}, "clean": {"load"}, "report": {"clean", "extrct"}}
	w := job.FromMap("nightly", needs, func(name string) job.Func {
		return func(context.Context) (json.RawMessage, error) { return json.Marshal(name) }
	})
	_, err := job.Compile(w)
	fmt.Println(err)
	// Output:
	// job "report" needs "extrct", which does not exist
	// cycle: clean -> report -> load -> clean
}

func ExampleWorkflow_ResolveParams() {
	w := job.Workflow{Name: "nightly", Params: job.Values{"region": []byte(`"eu"`), "limit": []byte(`10`)}}
	params, err := w.ResolveParams(job.Values{"limit": []byte(`"25"`)})
	fmt.Println(string(params), err)
	// Output: {"limit":25,"region":"eu"} <nil>
}

// A function of this shape is a job type that a workflow file can name, once it is
// registered. Package enginetest runs one with params, inputs and retries.
func ExampleTyped() {
	type Export struct {
		Table string `json:"table"`
	}
	export := job.Typed(func(_ context.Context, e Export) (path string, err error) {
		if e.Table == "" {
			return "", job.Permanent(errors.New("name a table"))
		}
		return e.Table + ".csv", nil
	})

	r := registry.New()
	if err := r.AddJob("etl.export", export); err != nil {
		panic(err)
	}
	fmt.Println(r.JobTypes())
	// Output: [etl.export noop]
}

func ExampleParamsOf() {
	type Params struct {
		Day    string        `json:"day" param:"required"`
		Region string        `json:"region"`
		Wait   time.Duration `json:"wait"`
	}
	params, err := json.Marshal(job.ParamsOf(Params{Region: "eu", Wait: 90 * time.Second}))
	fmt.Println(string(params), err)
	// Output: {"day":null,"region":"eu","wait":"1m30s"} <nil>
}
