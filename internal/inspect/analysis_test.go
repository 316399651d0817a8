package inspect_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

// realGraph reads a measured graph, with each job's time as its estimate.
func realGraph(t testing.TB, name string) *job.Workflow {
	file, err := os.Open("../../../shared/graphs/" + name + ".jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the real graphs are absent")
	}
	must(t, err)
	defer file.Close()
	w := flow(name)
	for decoder := json.NewDecoder(file); decoder.More(); {
		var line struct {
			Job     string
			Seconds float64
			Needs   []string
		}
		must(t, decoder.Decode(&line))
		w.Add(job.Job{Name: line.Job, Needs: line.Needs, Uses: job.Noop, Estimate: max(time.Duration(line.Seconds*float64(sec)), 1)})
	}
	return w
}

func TestPredictionsMatchThosePublishedWithTheRealGraphs(t *testing.T) {
	for name, want := range map[string][3]float64{
		"montage-small": {114, 21, 21}, "srasearch": {152, 4131, 4118}, "rnaseq": {451, 759, 759}, "cycles": {485, 693, 657}, "montage": {6114, 4930, 4880},
	} {
		a := inspect.Analyse(get(job.Compile(realGraph(t, name))).of(t), config.Config{Workers: 16})
		equal(t, name+"'s edges, time and bound", []any{a.Edges, math.Round(a.PredictedSeconds), math.Round(max(a.CriticalSeconds, a.WorkSeconds/16))}, want)
	}
}

func TestAnalysisUsesHistoryWhenThereIsSome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := flow("w", job.Job{Name: "list", Func: emit("[1,2,3,4]")},
			job.Job{Name: "each", Func: sleep(3 * sec), ForEach: "list", MaxParallel: 2},
			job.Job{Name: "side", Func: sleep(sec), Needs: after("list"), Estimate: 9 * sec},
			job.Job{Name: "join", Func: sleep(sec), Needs: after("each", "side")})
		g := get(job.Compile(w)).of(t)
		brief := func(a inspect.Analysis) []any {
			return []any{a.Stages, a.WidestStage, a.CriticalPath, a.CriticalSeconds, a.WorkSeconds, a.PredictedSeconds, a.Guessed}
		}
		equal(t, "the analysis", brief(inspect.Analyse(g, config.Config{})), "[[[list] [each side] [join]] 2 [list side join] 11 12 11 3]")
		r := newRig(t, testdb.SQLite(t), config.Config{}, w)
		r.run("w")
		equal(t, "the analysis with history", brief(get(r.Analyse(r.ctx, g, config.Config{Workers: 1})).of(t)),
			"[[[list] [each side] [join]] 2 [list each join] 7 14 14 0]")
	})
}

func TestNamesStayTextInDrawings(t *testing.T) {
	const name = `<b>"é\N&`
	a := inspect.Analyse(get(job.Compile(flow(`w"`,
		job.Job{Name: name, Uses: job.Noop}, job.Job{Name: "quick", Uses: job.Noop, Estimate: 1},
		job.Job{Name: "end", Uses: job.Noop, Needs: after(name, "quick")}))).of(t), config.Config{})
	equal(t, "the Mermaid", a.Mermaid(), `flowchart LR
  j0["#60;b#62;#34;é#92;N#38;"]:::critical
  j1["quick"]
  j2["end"]:::critical
  j0 ==> j2
  j1 --> j2
  classDef critical stroke-width:3px
`)
	equal(t, "the DOT", a.DOT(), `digraph "w\"" {
  rankdir=LR;
  node [shape=box];
  j0 [label="<b>\"é\\N&amp;"] [style=bold];
  j1 [label="quick"];
  j2 [label="end"] [style=bold];
  j0 -> j2 [style=bold];
  j1 -> j2;
}
`)
}
