package listener_test

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/listener"
)

func TestMatchers(t *testing.T) {
	a, load := listener.Workflow("a"), listener.Name("load")
	// A subject with no job is a run.
	subjects := []string{"a/", "a/load", "a/load[2]", "a/loader", "b/", "b/load"}
	for name, c := range map[string]struct {
		matcher listener.Matcher
		want    string
	}{
		"zero":         {listener.Matcher{}, "a/ a/load a/load[2] a/loader b/ b/load"},
		"workflow":     {a, "a/ a/load a/load[2] a/loader"},
		"name":         {load, "a/ a/load a/load[2] b/ b/load"},
		"prefix":       {listener.Prefix("loade"), "a/ a/loader b/"},
		"and":          {listener.And(a, load), "a/ a/load a/load[2]"},
		"or":           {listener.Or(listener.Workflow("b"), listener.Name("loader")), "a/ a/loader b/ b/load"},
		"not workflow": {listener.Not(a), "b/ b/load"},
		"not name":     {listener.Not(load), "a/ a/loader b/"},
		"not and":      {listener.Not(listener.And(a, load)), "a/ a/loader b/ b/load"},
		"not or":       {listener.Not(listener.Or(a, load)), "b/"},
		"empty or":     {listener.Or(), ""},
	} {
		var matched []string
		for _, subject := range subjects {
			if workflow, job, _ := strings.Cut(subject, "/"); c.matcher.Matches(workflow, job) {
				matched = append(matched, subject)
			}
		}
		if got := strings.Join(matched, " "); got != c.want {
			t.Errorf("%s matches %q, want %q", name, got, c.want)
		}
	}
}
