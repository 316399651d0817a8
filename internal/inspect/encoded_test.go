package inspect_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func overItems(n int, each job.Func) *job.Workflow {
	return &job.Workflow{Name: "wide", Jobs: []job.Job{
		{Name: "list", Func: func(context.Context) (json.RawMessage, error) { return json.Marshal(make([]int, n)) }},
		{Name: "each", ForEach: "list", Func: each},
	}}
}

func TestALargeRunIsEncodedAsItIsReported(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		r := newRig(t, db, config.Config{Workers: 256}, overItems(5100, func(context.Context) (json.RawMessage, error) { return nil, nil }))
		id := r.run("wide")
		for options, jobs := range map[inspect.ReportOptions]int{{WithItems: true}: 5000, {ItemsOf: "each", Offset: 5000}: 100, {Status: job.Failed}: 0} {
			want := get(r.Report(r.ctx, id, options)).of(t)
			var got inspect.Report
			must(t, json.Unmarshal(bytes.Join(get(r.EncodedReport(r.ctx, id, options)).of(t), nil), &got))
			if got.AsOf = want.AsOf; len(got.Jobs) != jobs || got.Jobs == nil || !reflect.DeepEqual(get(json.Marshal(got)).of(t), get(json.Marshal(want)).of(t)) {
				t.Errorf("%+v: the encoding differs, with %d jobs for %d", options, len(got.Jobs), jobs)
			}
		}
	})
}

func TestLongErrorsEndAPageEarly(t *testing.T) {
	const items = 800
	r := newRig(t, t.TempDir()+"/w.db", config.Config{}, overItems(items, func(context.Context) (json.RawMessage, error) {
		return nil, errors.New(strings.Repeat("x", 32_000))
	}))
	id := r.run("wide")
	first := get(r.Report(r.ctx, id, inspect.ReportOptions{ItemsOf: "each"})).of(t)
	rest := get(r.Report(r.ctx, id, inspect.ReportOptions{ItemsOf: "each", Offset: first.NextOffset})).of(t)
	if len(first.Jobs) != first.NextOffset || len(first.Jobs)+len(rest.Jobs) != items || rest.NextOffset != 0 || rest.Jobs[0].Name != job.ItemName("each", first.NextOffset) {
		t.Errorf("pages of %d and %d, with the offsets %d and %d", len(first.Jobs), len(rest.Jobs), first.NextOffset, rest.NextOffset)
	}
}
