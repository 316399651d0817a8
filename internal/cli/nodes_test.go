package cli

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/internal/inspect"
)

func TestNodesNameTheirAbandonedFunctions(t *testing.T) {
	var out strings.Builder
	describeNodes(&out, []inspect.NodeState{{ID: 1}, {ID: 2, Abandoned: 2, AbandonedJobs: []inspect.RunningJob{{RunID: 7, Workflow: "w", Job: "a"}}}})
	if got := out.String(); !strings.HasSuffix(got, "\nnode 2 has 2 abandoned functions: w/a of run 7\n") || strings.Contains(got, "node 1 has") {
		t.Fatalf("got:\n%s", got)
	}
}
