// Package shape builds the graphs that are measured, and checks that a run of
// one kept to it.
package shape

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/workflowd/workflowd/job"
)

// Graph is a workflow's jobs, by index, with their edges.
type Graph struct {
	Name              string
	Jobs              []string
	Parents, Children [][]int
}

func build(name string, jobs int, parents func(i int) []int) *Graph {
	g := &Graph{Name: name, Jobs: make([]string, jobs), Parents: make([][]int, jobs), Children: make([][]int, jobs)}
	for i := range jobs {
		g.Jobs[i], g.Parents[i] = fmt.Sprint("j", i), parents(i)
		for _, parent := range g.Parents[i] {
			g.Children[parent] = append(g.Children[parent], i)
		}
	}
	return g
}

// Chain is jobs in a row.
func Chain(jobs int) *Graph {
	return build("chain", jobs, func(i int) []int { return []int{i - 1}[:min(i, 1)] })
}

// Fan is one job, then width jobs, then one that joins them.
func Fan(width int) *Graph {
	return build("fan", width+2, func(i int) (parents []int) {
		if i <= width {
			return []int{0}[:min(i, 1)]
		}
		for parent := range width {
			parents = append(parents, parent+1)
		}
		return parents
	})
}

// Layered is jobs in layers of width, each with two or three parents in the
// layer before. They are chosen at random, the same way each time.
func Layered(jobs, width int) *Graph {
	random := rand.New(rand.NewPCG(1, 1))
	return build("layered", jobs, func(i int) (parents []int) {
		if i < width {
			return nil
		}
		for _, column := range random.Perm(width)[:min(width, 2+random.IntN(2))] {
			parents = append(parents, (i/width-1)*width+column)
		}
		return parents
	})
}

// ReadFolder reads the .jsonl files of a folder, if there is one. Each has a
// line for each job: {"job": NAME, "needs": [NAME...]}.
func ReadFolder(dir string) ([]*Graph, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	graphs := make([]*Graph, len(paths))
	for i, path := range paths {
		if graphs[i], err = read(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return graphs, err
}

func read(path string) (*Graph, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &job.Workflow{Name: strings.TrimSuffix(filepath.Base(path), ".jsonl")}
	for lines := json.NewDecoder(file); lines.More(); {
		var line struct {
			Job   string
			Needs []string
		}
		if err := lines.Decode(&line); err != nil {
			return nil, err
		}
		w.Add(job.Job{Name: line.Job, Needs: line.Needs, Uses: job.Noop})
	}
	compiled, err := job.Compile(w)
	if err != nil {
		return nil, err
	}
	return build(w.Name, len(w.Jobs), func(i int) (parents []int) {
		for _, name := range w.Jobs[i].Needs {
			parent, _ := compiled.Index(name)
			parents = append(parents, parent)
		}
		return parents
	}), nil
}

// Stages groups the jobs by the length of the longest path to them.
func (g *Graph) Stages() (stages [][]int) {
	arrived := make([]int, len(g.Jobs))
	for stage := g.Roots(); len(stage) > 0; {
		var next []int
		for _, i := range stage {
			for _, child := range g.Children[i] {
				if arrived[child]++; arrived[child] == len(g.Parents[child]) {
					next = append(next, child)
				}
			}
		}
		stages, stage = append(stages, stage), next
	}
	return stages
}

// Roots returns the jobs that have no parents.
func (g *Graph) Roots() (roots []int) {
	for i, parents := range g.Parents {
		if len(parents) == 0 {
			roots = append(roots, i)
		}
	}
	return roots
}

// Workflow returns the graph as a workflow whose jobs are of the type uses.
func (g *Graph) Workflow(uses string) *job.Workflow {
	w := &job.Workflow{Name: g.Name, Jobs: make([]job.Job, len(g.Jobs))}
	for i, name := range g.Jobs {
		w.Jobs[i] = job.Job{Name: name, Uses: uses, Needs: g.Needs(i)}
	}
	return w
}

// Needs returns the names of a job's parents.
func (g *Graph) Needs(i int) []string {
	names := make([]string, len(g.Parents[i]))
	for n, parent := range g.Parents[i] {
		names[n] = g.Jobs[parent]
	}
	return names
}
