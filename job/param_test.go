package job_test

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

func TestAValueMustFitItsType(t *testing.T) {
	for _, c := range []struct {
		param    job.Param
		accepted map[string]string
		refused  []string
		cause    string
	}{
		{job.Param{Default: false}, map[string]string{`"no"`: `false`, `"False"`: `false`, `" ON "`: `true`, `true`: `true`},
			[]string{`"flase"`, `""`, `1`, `[]`}, "must be a boolean"},
		{job.Param{Default: 10}, map[string]string{`"2.5"`: `2.5`, `"+1_000"`: `1000`, `"-.5"`: `-0.5`, `1e3`: `1e3`},
			[]string{`"1,000"`, `"08"`, `"ten"`, `"NaN"`, `""`, `true`, `"1 000"`}, "must be a number"},
		{job.Param{Type: job.IntegerParam}, map[string]string{`"-7"`: `-7`, `10.0`: `10`}, []string{`2.5`, `"1.000"`, `"1e-3"`}, "must be an integer"},
		{job.Param{Default: "x"}, map[string]string{`1.10`: `"1.10"`, `true`: `"true"`, `"[1]"`: `"[1]"`}, []string{`[1]`, `{}`}, "must be a string"},
		{job.Param{Type: job.DateParam}, map[string]string{`"18 jan 2027"`: `"2027-01-18"`, `20270118`: `"2027-01-18"`, `"1/18/2027"`: `"2027-01-18"`},
			[]string{`"01/02/2027"`, `"2027-02-30"`, `"2027-01-18 09:00"`, `"today"`}, "must be a date"},
		{job.Param{Type: job.DurationParam}, map[string]string{`"2d"`: `"2d"`, `"-1h"`: `"-1h"`, `0`: `"0s"`, `90000000000`: `"1m30s"`},
			[]string{`30`, `"30"`, `1.5`, `3600000`, `"90000000000"`, `"1M"`, `"1y"`}, "must be a duration"},
		{job.Param{Default: []int{}}, map[string]string{`"[1, 2]"`: `[1, 2]`}, []string{`"a,b"`, `"[a]"`, `{}`, `1`}, "must be a list"},
		{job.Param{Type: job.ObjectParam}, map[string]string{`"{}"`: `{}`}, []string{`"{a: 1}"`, `[]`}, "must be an object"},
		{job.Param{Choices: []string{"eu", "7"}}, map[string]string{`"eu"`: `"eu"`, `7`: `"7"`}, []string{`"EU"`, `null`}, "one of eu, 7"},
		{job.Param{Type: job.NumberParam, Choices: []string{"0.5", "1"}}, map[string]string{`"1.0"`: `1`}, []string{`2`}, "one of 0.5, 1"},
		{job.Param{Type: job.DurationParam, Choices: []string{"1h"}}, map[string]string{`"60m"`: `"1h"`}, []string{`"2h"`}, "one of 1h"},
	} {
		for given, want := range c.accepted {
			if got, err := c.param.Resolve([]byte(given)); err != nil || string(got) != want {
				t.Errorf("%+v: %s gave %s, %v; want %s", c.param, given, got, err, want)
			}
		}
		for _, given := range c.refused {
			_, err := c.param.Resolve([]byte(given))
			wantError(t, err, c.cause)
		}
	}
}

func withParams(params job.Values, list ...job.Param) *job.Workflow {
	return &job.Workflow{Name: "w", Params: params, ParamList: list, Jobs: []job.Job{{Name: "a", Uses: job.Noop}}}
}

// stored returns a graph as a later process reads it.
func stored(t *testing.T, g *job.Graph) *job.Graph {
	t.Helper()
	definition, err := g.Definition()
	if err != nil {
		t.Fatal(err)
	}
	read, err := job.ParseDefinition(definition)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := read.Definition(); !bytes.Equal(again, definition) {
		t.Errorf("%s came back as %s", definition, again)
	}
	return read
}

func TestFieldsGiveParamsTheirTypes(t *testing.T) {
	type params struct {
		Count  uint8         `json:"count" param:"required"`
		Wait   time.Duration `json:"wait" param:"required"`
		Region string        `json:"region" choices:"eu, us" description:"Where"`
		Day    string        `json:"day"`
		Host   netip.Addr    `json:"host"`
		IDs    []int         `json:"ids"`
	}
	w := withParams(job.ParamsOf(params{Region: "eu", Day: "18 Jan 2027"}), job.Param{Name: "day", Type: job.DateParam})
	runtime.GC()
	g := compile(t, w)
	for _, graph := range []*job.Graph{g, stored(t, g)} {
		got, err := graph.ResolveParams(values(`{"count":"7","wait":"2d"}`))
		if want := `{"count":7,"day":"2027-01-18","host":"","ids":[],"region":"eu","wait":"2d"}`; err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		_, err = graph.ResolveParams(values(`{"count":"2.5","wait":"30","region":"asia"}`))
		for _, cause := range []string{"must be an integer", `"30" has no unit`, "must be one of eu, us"} {
			wantError(t, err, cause)
		}
	}
	_, err := g.ResolveParams(values(`{"count":"-1","wait":"1s","host":"nowhere","ids":["a"]}`))
	for _, cause := range []string{"Go type uint8", "Go type netip.Addr", "Go type []int"} {
		wantError(t, err, cause)
	}
}

func TestFaultyDeclarationsAreRefused(t *testing.T) {
	for cause, list := range map[string][]job.Param{
		`two params named "a"`:                {{Name: "a"}, {Name: "a"}},
		"the same in upper case":              {{Name: "a"}, {Name: "A"}},
		`the type is "int"`:                   {{Name: "a", Type: "int"}},
		"the default must be a date":          {{Name: "a", Type: job.DateParam, Default: "soon"}},
		"the default must be one of eu":       {{Name: "a", Choices: []string{"eu"}, Default: "us"}},
		"each choice must be a number":        {{Name: "a", Choices: []string{"1", "x"}, Default: 1}},
		"the type list cannot have choices":   {{Name: "a", Type: job.ListParam, Choices: []string{"x"}}},
		`param "a": the default has no JSON `: {{Name: "a", Default: func() {}}},
	} {
		_, err := job.Compile(withParams(nil, list...))
		wantError(t, err, cause)
	}
}

func TestParamsWithOnlyDefaultsKeepTheirDefinition(t *testing.T) {
	const released = `{"name":"w","params":{"a":null,"b":"no","c":10},"jobs":[{"name":"a","uses":"noop"}]}`
	g, err := job.ParseDefinition([]byte(released))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := g.Definition(); string(got) != released {
		t.Errorf("got %s", got)
	}
}

func TestADurationFieldRefusesABareNumber(t *testing.T) {
	type inner struct{ Wait time.Duration }
	type data struct {
		Wait  time.Duration   `json:",omitempty"`
		Maybe *time.Duration  `json:",omitempty"`
		Steps []time.Duration `json:",omitempty"`
		Inner inner           `json:",omitzero"`
	}
	fn := job.Typed(echo[data])
	for given, want := range map[string]string{
		`{"wait":"1d"}`:               `{"Wait":86400000000000}`,
		`{"wait":250000000}`:          `{"Wait":250000000}`,
		`{"maybe":"-1s"}`:             `{"Maybe":-1000000000}`,
		`{"steps":"[\"1s\"]"}`:        `{"Steps":[1000000000]}`,
		`{"inner":{"wait":"1ms"}}`:    `{"Inner":{"Wait":1000000}}`,
		`{"inner":{"Wait":12345678}}`: `{"Inner":{"Wait":12345678}}`,
	} {
		if got, err := (&attempt{data: values(given)}).call(fn); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", given, got, err, want)
		}
	}
	for _, given := range []string{`{"wait":30}`, `{"wait":86400000}`, `{"wait":0.5}`, `{"maybe":30}`, `{"steps":[1,2]}`, `{"inner":{"wait":3600}}`} {
		_, err := (&attempt{data: values(given)}).call(fn)
		wantPermanent(t, err, "has no unit")
	}
	_, err := (&attempt{data: values(`{"wait":"1M"}`)}).call(fn)
	wantPermanent(t, err, "is ambiguous")
}

func TestDurationsGivenInGoBecomeText(t *testing.T) {
	const short = 30 * time.Nanosecond
	ofStruct, _ := job.ValuesOf(&struct {
		Wait time.Duration `json:"wait"`
		Left time.Duration `json:"left,omitzero"`
	}{Wait: short})
	ofMap, _ := job.ValuesOf(map[string]any{"wait": short})
	var j job.Job
	job.With("wait", short)(&j)
	for _, got := range []job.Values{ofStruct, ofMap, j.With} {
		if text, _ := json.Marshal(got); string(text) != `{"wait":"30ns"}` {
			t.Errorf("got %s", text)
		}
	}
}

func TestSwitchesAndDatesFillTheirFields(t *testing.T) {
	type data struct {
		Dry bool
		Day time.Time
	}
	got, err := (&attempt{data: values(`{"dry":"yes","day":"2027-01-18"}`)}).call(job.Typed(echo[data]))
	if want := `{"Dry":true,"Day":"2027-01-18T00:00:00Z"}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
