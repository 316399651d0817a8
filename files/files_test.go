package files_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/workflowd/workflowd/files"
	"github.com/workflowd/workflowd/registry"
)

func TestWorkflows(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.CopyFS(".", fstest.MapFS{
		"good/parent.yaml": {Data: []byte("jobs: {a: {workflow: child}}")},
		"good/child.yaml":  {Data: []byte("jobs: {a: {uses: noop}}")},
		"good/other.yaml":  {Data: []byte("jobs: {a: {uses: noop}}")},
		"more/far.yaml":    {Data: []byte("jobs: {a: {workflow: other}}")},
		"bad/child.yaml":   {Data: []byte("jobs: {a: {uses: noop}}")},
		"bad/typo.yaml":    {Data: []byte("jobs:\n  a: {uses: nop}")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for paths, want := range map[string]struct{ workflows, problem string }{
		"good":                               {workflows: "child other parent"},
		"good/parent.yaml":                   {workflows: "child parent"},
		"good/parent.yaml ./good/child.yaml": {workflows: "child parent"},
		"good/other.yaml more":               {workflows: "far other"},
		"more":                               {problem: `far.yaml:1: job "a" runs the workflow "other", which does not exist`},
		"good/other.yaml bad":                {problem: "typo.yaml:2: "},
		"good bad/child.yaml":                {problem: `"child" is already registered`},
		"absent.yaml":                        {problem: "absent.yaml"},
	} {
		r := registry.New()
		err := files.Workflows(r, strings.Fields(paths)...)
		var names []string
		for _, g := range r.Workflows() {
			names = append(names, g.Name)
		}
		if strings.Join(names, " ") != want.workflows || (err == nil) != (want.problem == "") || err != nil && !strings.Contains(err.Error(), want.problem) {
			t.Errorf("%s gave %v and %v, want %+v", paths, names, err, want)
		}
	}
}
