// Package files reads workflow files and config files for a program that embeds
// the scheduler. An error lists every problem, one a line, as "file:line: message".
package files

import (
	"errors"
	"os"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/input/configfile"
	"github.com/workflowd/workflowd/internal/input/workflowfile"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

// Config reads a config file.
func Config(path string) (config.Config, error) { return configfile.Load(path) }

// Workflows adds the workflows at the paths to r, or none if any has a problem.
// A folder gives all its workflow files. A file brings the children that lie
// beside it. The job types that they use, and the other workflows that they name,
// must be registered already or come from an earlier path.
func Workflows(r *registry.Registry, paths ...string) error {
	env := workflowfile.Env{JobTypes: r.JobTypes(), Workflows: []string{}}
	for _, g := range r.Workflows() {
		env.Workflows = append(env.Workflows, g.Name)
	}
	loaded := map[string]*workflowfile.File{}
	var workflows []*job.Workflow
	for _, path := range paths {
		found, err := load(path, env)
		if err != nil {
			return err
		}
		for _, file := range found {
			if name := file.Workflow.Name; loaded[name] == nil || !same(loaded[name], file) {
				loaded[name], workflows, env.Workflows = file, append(workflows, file.Workflow), append(env.Workflows, name)
			}
		}
	}
	return r.ReplaceWorkflows(nil, workflows...)
}

func load(path string, env workflowfile.Env) ([]*workflowfile.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return workflowfile.LoadWithChildren(path, env)
	}
	found, failed, err := workflowfile.LoadDir(path, env)
	for _, failure := range failed {
		err = errors.Join(err, failure.Err)
	}
	return found, err
}

// same reports whether one file was reached twice, as a child that is also listed is.
func same(a, b *workflowfile.File) bool {
	first, firstErr := os.Stat(a.Path)
	second, secondErr := os.Stat(b.Path)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
