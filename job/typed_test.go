package job_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

func echo[T any](_ context.Context, in T) (T, error) { return in, nil }

func pair[A, B any](_ context.Context, a A, b B) (string, error) {
	return fmt.Sprintf("%v %v", a, b), nil
}

func returning[T any](out T) job.Func {
	return job.Typed(func(context.Context, job.None) (T, error) { return out, nil })
}

func TestAStructDeclaresTheParams(t *testing.T) {
	type Common struct{ Region string }
	type params struct {
		Common
		Day    string `json:"day,omitempty" param:"required"`
		Tables []string
		Labels map[string]string
		Hidden int `json:"-"`
	}
	got := job.NewWorkflow("w", params{Common: Common{"eu"}}).Params
	if want := values(`{"Region":"eu","day":null,"Tables":[],"Labels":{}}`); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDataIsFittedToItsFields(t *testing.T) {
	type data struct {
		Zip   string
		Count int
		Dry   bool
		IDs   []int
	}
	fn := job.Typed(echo[data])
	got, err := (&attempt{data: values(`{"zip":1.10,"count":"7","dry":"true","ids":"[1]","other":1}`)}).call(fn)
	if want := `{"Zip":"1.10","Count":7,"Dry":true,"IDs":[1]}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	_, err = (&attempt{data: values(`{"count":"many"}`)}).call(fn)
	wantPermanent(t, err, "reading the job's params")
}

func TestOutputs(t *testing.T) {
	for want, fn := range map[string]job.Func{"": returning(job.None{}), "[]": returning([]int(nil)), `"<b>"`: returning("<b>")} {
		if got, err := new(attempt).call(fn); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	_, err := new(attempt).call(returning(math.NaN()))
	wantPermanent(t, err, "the output is not JSON")
}

func TestAnOutputThatJSONWouldEmptyFailsTheJob(t *testing.T) {
	type row struct{ count int }
	_, err := new(attempt).call(returning([]*row{{count: 1}}))
	wantPermanent(t, err, "row has no exported field")
	if got, err := new(attempt).call(returning(time.Unix(0, 0).UTC())); got != `"1970-01-01T00:00:00Z"` {
		t.Errorf("a type with its own encoding gave %s, %v", got, err)
	}
}

func TestEdgesCarryTypedValues(t *testing.T) {
	type params struct{ N int }
	w := job.NewWorkflow("w", params{})
	a := job.Await[int](w, "a", "go")
	w.Add(job.Job{Name: "b", Uses: job.Noop})
	b := job.RefTo[int]("b")
	job.Then(w, "root", w.Input(), echo)
	job.Then(w, "then", a, echo, job.Needs("b"))
	job.Join(w, "join", a, b, pair)
	job.Join(w, "mixed", w.Input(), b, pair)
	job.ForEach(w, "each", job.Gather(w, "gather", []job.Ref[int]{a, b}, echo, job.Needs("root")), echo, job.MaxParallel(2))
	job.Child(w, "child", "other", job.Needs(a.Name()))
	g := compile(t, w.Workflow)
	find := func(name string) job.Job {
		i, _ := g.Index(name)
		return g.Jobs[i]
	}
	for name, want := range map[string]string{
		"root": "", "then": "a b", "join": "a b", "mixed": "b", "gather": "a b root", "each": "gather", "child": "a",
	} {
		if got := strings.Join(find(name).Needs, " "); got != want {
			t.Errorf("%s needs %q, want %q", name, got, want)
		}
	}

	one, two, skipped := succeeded("a", "1"), succeeded("b", "2"), job.Result{Job: "a", Status: job.Skipped}
	for _, c := range []struct {
		job      string
		upstream []job.Result
		want     string
	}{
		{"root", nil, `{"N":5}`},
		{"then", []job.Result{two, one}, "1"},
		{"then", []job.Result{skipped}, "0"},
		{"then", []job.Result{succeeded("an older graph's job", "3")}, "3"},
		{"join", []job.Result{one, two}, `"1 2"`},
		{"mixed", []job.Result{two}, `"{5} 2"`},
		{"gather", []job.Result{one, two, succeeded("root", "{}")}, "[1,2]"},
		{"gather", []job.Result{skipped, two}, "[2]"},
		{"each", nil, "9"},
	} {
		got, err := (&attempt{data: values(`{"N":5}`), item: []byte("9"), upstream: c.upstream}).call(find(c.job).Func)
		if err != nil || got != c.want {
			t.Errorf("%s gave %s, %v; want %s", c.job, got, err, c.want)
		}
	}
	_, err := (&attempt{upstream: []job.Result{succeeded("a", `"x"`)}}).call(find("then").Func)
	wantPermanent(t, err, `reading the output of "a"`)
	_, err = new(attempt).call(find("each").Func)
	wantPermanent(t, err, "has no for_each")
}

func TestTheContextCarriesTheAttempt(t *testing.T) {
	a := &attempt{info: job.Info{RunID: 7}, items: []job.Result{succeeded("x[0]", "1")}}
	ctx := job.NewContext(t.Context(), a)
	job.Logger(ctx).Info("hello", "rows", 3)
	if items, _ := job.Items(ctx, "x"); len(items) != 1 || job.InfoFrom(ctx).RunID != 7 || !strings.Contains(a.log.String(), "msg=hello rows=3") {
		t.Errorf("got the items %v, %+v and the log %q", items, job.InfoFrom(ctx), &a.log)
	}
	_, err := job.Input[int](t.Context(), "a")
	wantError(t, err, "not that of a running job")
}

func TestMarkedErrorsKeepTheirCause(t *testing.T) {
	cause := errors.New("busy")
	_, err := new(attempt).call(job.Typed(func(context.Context, job.None) (int, error) {
		return 1, fmt.Errorf("calling: %w", job.RetryAfter(time.Minute, cause))
	}))
	if retry, ok := errors.AsType[*job.RetryError](err); !ok || retry.After != time.Minute || retry.Never || !errors.Is(err, cause) {
		t.Errorf("got %#v", err)
	}
	if job.Permanent(nil) != nil || job.RetryAfter(time.Minute, nil) != nil {
		t.Error("marking nil made an error")
	}
}

func TestDurationsAreWrittenAsText(t *testing.T) {
	type Sensor struct {
		Every time.Duration `json:"every"`
	}
	if got := string(job.ParamsOf(Sensor{90 * time.Second})["every"]); got != `"1m30s"` {
		t.Errorf("the default is %s", got)
	}
	for _, every := range []string{`"1m30s"`, `"1m 30s"`, `"1.5m"`, `90000000000`} {
		a := attempt{data: job.Values{"every": []byte(every)}}
		if got, err := a.call(job.Typed(echo[Sensor])); got != `{"every":90000000000}` {
			t.Errorf("%s gave %s, %v", every, got, err)
		}
	}
	_, err := (&attempt{data: values(`{"every": "30"}`)}).call(job.Typed(echo[Sensor]))
	wantPermanent(t, err, "every")
}
