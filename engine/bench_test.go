package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

func noops(name string, n int, needs func(i int) []int) *job.Workflow {
	w := &job.Workflow{Name: name}
	for i := range n {
		j := job.Job{Name: fmt.Sprint("j", i), Uses: job.Noop}
		for _, up := range needs(i) {
			j.Needs = append(j.Needs, fmt.Sprint("j", up))
		}
		w.Add(j)
	}
	return w
}

func chainOf(n int) *job.Workflow {
	return noops("chain", n, func(i int) []int { return []int{i - 1}[:min(i, 1)] })
}

func fanOf(width int) *job.Workflow {
	return noops("fan", width+2, func(i int) (needs []int) {
		if i <= width {
			return []int{0}[:min(i, 1)]
		}
		for up := 1; up <= width; up++ {
			needs = append(needs, up)
		}
		return needs
	})
}

func layersOf(layers, width int) *job.Workflow {
	random := rand.New(rand.NewPCG(1, 1))
	return noops("layers", layers*width, func(i int) (needs []int) {
		for _, up := range random.Perm(width)[:min(i/width, 1)*(2+random.IntN(2))] {
			needs = append(needs, (i/width-1)*width+up)
		}
		return needs
	})
}

// bulky has each job read its inputs, and output 100 KB.
func bulky(w *job.Workflow) *job.Workflow {
	output := json.RawMessage(`"` + strings.Repeat("0123456789", 10_000) + `"`)
	for i := range w.Jobs {
		w.Jobs[i].Uses, w.Jobs[i].Func = "", func(ctx context.Context) (json.RawMessage, error) {
			attempt, err := job.FromContext(ctx)
			for _, name := range w.Jobs[i].Needs {
				_, err = attempt.Upstream(ctx, name)
			}
			return output, err
		}
	}
	return w
}

// BenchmarkShapes is for profiling. The comparison with other engines is in bench/.
func BenchmarkShapes(b *testing.B) { benchmarkShapes(b, 1000, nil) }

// BenchmarkDefaults is the same with the default number of workers.
func BenchmarkDefaults(b *testing.B) { benchmarkShapes(b, 0, nil) }

// BenchmarkListened is the same with a listener to every job, until it has heard of all.
func BenchmarkListened(b *testing.B) { benchmarkShapes(b, 1000, listener.Base{}) }

func benchmarkShapes(b *testing.B, workers int, l listener.JobListener) {
	for database, open := range map[string]func(testing.TB) string{"sqlite": testdb.SQLite, "postgres": testdb.Postgres} {
		for _, shape := range []struct {
			name          string
			workflow      *job.Workflow
			runs, callers int
		}{
			{"chain", chainOf(1000), 1, 1},
			{"bulky", bulky(chainOf(200)), 1, 1},
			{"fanout", fanOf(5000), 1, 1},
			{"layered", layersOf(20, 50), 1, 1},
			{"diamonds", fanOf(2), 1000, 64},
		} {
			b.Run(database+"/"+shape.name, func(b *testing.B) {
				s, err := engine.Open(b.Context(), engine.Options{DB: open(b), Config: config.Config{Workers: workers}})
				if err != nil {
					b.Fatal(err)
				}
				defer s.Shutdown(context.Background()) //nolint:errcheck // The runs have been checked.
				must(b, s.AddWorkflow(shape.workflow))
				if l != nil {
					must(b, s.AddJobListener("l", l))
				}
				must(b, s.Start())
				for b.Loop() {
					runMany(b, s, shape.workflow.Name, shape.runs, shape.callers)
					must(b, s.AwaitListeners(b.Context()))
				}
				b.ReportMetric(float64(b.N*shape.runs*len(shape.workflow.Jobs))/b.Elapsed().Seconds(), "jobs/s")
			})
		}
	}
}

func runMany(tb testing.TB, s *engine.Scheduler, workflow string, runs, callers int) {
	var started atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for started.Add(1) <= int64(runs) {
				if run, err := s.Run(tb.Context(), workflow, engine.StartOptions{}); err != nil || run.Status != job.Succeeded {
					tb.Errorf("run %d is %s: %v", run.ID, run.Status, err)
					return
				}
			}
		})
	}
	group.Wait()
}
