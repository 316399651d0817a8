package job_test

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestResolveParams(t *testing.T) {
	w := &job.Workflow{Name: "w", Params: values(`{"day":null,"n":1,"s":"<a>"}`)}
	for given, want := range map[string]string{
		`{"day":"7"}`:                    `{"day":"7","n":1,"s":"<a>"}`,
		`{"day":1,"n":" 2.50 ","s":"3"}`: `{"day":1,"n":2.50,"s":"3"}`,
		`{"day":[1, 2],"s":null}`:        `{"day":[1,2],"n":1,"s":"<a>"}`,
		`{"day":12345678901234567890}`:   `{"day":12345678901234567890,"n":1,"s":"<a>"}`,
	} {
		if got, err := w.ResolveParams(values(given)); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", given, got, err, want)
		}
	}
	for fault, given := range map[string]job.Values{
		`param "day" of workflow "w" is required`:    nil,
		`has no param "dya" (it declares day, n, s)`: values(`{"day":1,"dya":1}`),
		"is not valid JSON":                          {"day": []byte("\"\xff\"")},
		"over the limit of 1 MiB":                    values(`{"day":"` + strings.Repeat("x", job.MaxParamsSize) + `"}`),
	} {
		_, err := w.ResolveParams(given)
		wantError(t, err, fault)
	}
	if got, err := new(job.Workflow).ResolveParams(nil); err != nil || string(got) != "{}" {
		t.Errorf("no params gave %s, %v", got, err)
	}
}

// A param that encoding/json only just accepts could not be encoded within a run.
func TestNestingIsBounded(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	w := &job.Workflow{Name: "w", Params: values(`{"p":[]}`), Jobs: []job.Job{{Name: "a", Uses: job.Noop}}}
	for _, fine := range []string{nested(1000), `["\"` + nested(2000) + `"]`, "[" + strings.Repeat("{},", 2000) + "1]"} {
		if _, err := w.ResolveParams(job.Values{"p": []byte(fine)}); err != nil {
			t.Errorf("%.20s: %v", fine, err)
		}
	}
	for _, deep := range []string{nested(1001), `"` + nested(10_000) + `"`, `["\\",` + nested(1000) + "]"} {
		_, err := w.ResolveParams(job.Values{"p": []byte(deep)})
		wantError(t, err, `param "p" of workflow "w" is nested over the limit of 1000 deep`)
	}
	w.Jobs[0].With = job.Values{"p": []byte(nested(1001))}
	_, err := job.Compile(w)
	wantError(t, err, `job "a": the value of "p" in with is nested over the limit of 1000 deep`)
}

func TestValuesOf(t *testing.T) {
	got, err := job.ValuesOf(struct{ S, N any }{"a\"b", []int{1}})
	if err != nil || job.Text(got["S"]) != `a"b` || job.Text(got["N"]) != "[1]" {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = job.ValuesOf(7)
	wantError(t, err, "not a JSON object")
}
