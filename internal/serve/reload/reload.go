// Package reload keeps a scheduler's config and workflows in step with their
// files. A file that does not load is reported, and its last good version stays
// in force, even across a restart.
package reload

import (
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/input/thrift"
	"github.com/workflowd/workflowd/internal/input/workflowfile"
	"github.com/workflowd/workflowd/job"
)

// Files are the files of one scheduler. Only Failures is safe for concurrent use.
type Files struct {
	// Dir is the folder of workflow files, or empty for none.
	Dir string
	// ConfigPath names the config in reports, and ReadConfig reads it.
	ConfigPath string
	ReadConfig func() (config.Config, error)
	Scheduler  *engine.Scheduler
	Log        *slog.Logger

	// inForce has the files whose workflows are registered, by workflow name.
	inForce map[string]*workflowfile.File
	// kept has the workflows that this process has stored, and stored the paths that the database has.
	kept     map[*job.Workflow]bool
	stored   map[string]bool
	failures atomic.Pointer[[]workflowfile.Failure]
}

// Failures lists the files that did not load the last time.
func (f *Files) Failures() []workflowfile.Failure {
	if failures := f.failures.Load(); failures != nil {
		return *failures
	}
	return nil
}

// Load reads the workflow files under the config that is in force.
func (f *Files) Load() {
	defer thrift.Begin()()
	failures := f.loadFolder()
	f.failures.Store(&failures)
	f.report(failures)
}

// Reload reads the config and the workflow files, and changes both in one step.
// If the config is refused, the files are read under the one in force.
func (f *Files) Reload() {
	defer thrift.Begin()()
	c, err := f.ReadConfig()
	var failures []workflowfile.Failure
	if err == nil {
		failures, err = f.apply(c)
	}
	if err != nil {
		rejected := fmt.Errorf("the config is rejected whole, and the one before stays in force: %w", err)
		failures = append(f.loadFolder(), workflowfile.Failure{Path: f.ConfigPath, Err: rejected})
	}
	f.failures.Store(&failures)
	f.Keep()
	f.report(failures)
}

func (f *Files) loadFolder() []workflowfile.Failure {
	failures, err := f.apply(f.Scheduler.Config())
	if err != nil {
		failures = append(failures, workflowfile.Failure{Path: f.Dir, Err: err})
	}
	return failures
}

func (f *Files) report(failures []workflowfile.Failure) {
	inForce := make(map[string]bool, len(f.inForce))
	for _, file := range f.inForce {
		inForce[file.Path] = true
	}
	for _, failure := range failures {
		f.Log.Error("a file did not load", "file", failure.Path, "error", failure.Err, "last_good_version", inForce[failure.Path])
	}
	if f.Dir != "" {
		for _, remark := range workflowfile.PassedOver(f.Dir) {
			f.Log.Warn("a file that looks like a workflow was not loaded", "note", remark)
		}
	}
	f.Log.Info("loaded", "workflows", len(f.Scheduler.Workflows()), "failed_files", len(failures), "workers", f.Scheduler.Config().Workers)
}

// apply puts c and the folder's files in force, or on an error changes nothing.
func (f *Files) apply(c config.Config) ([]workflowfile.Failure, error) {
	wanted, failures := f.read(&c)
	var remove []string
	var add []*job.Workflow
	for name, old := range f.inForce {
		if now := wanted[name]; now != nil && reflect.DeepEqual(now.Workflow, old.Workflow) {
			now.Workflow = old.Workflow // The registry shares its memory.
		} else {
			remove = append(remove, name)
		}
	}
	var changed []*workflowfile.File
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if now, old := wanted[name], f.inForce[name]; old == nil || old.Workflow != now.Workflow {
			add, changed = append(add, now.Workflow), append(changed, now)
		}
	}
	if err := f.Scheduler.Reload(c, remove, add...); err != nil {
		return nil, err
	}
	f.inForce = wanted
	for _, file := range changed {
		f.remarkOn(file)
	}
	return failures, nil
}

// read returns the files that should be in force under c, by workflow name.
func (f *Files) read(c *config.Config) (map[string]*workflowfile.File, []workflowfile.Failure) {
	if f.Dir == "" {
		return nil, nil
	}
	files, failures, err := workflowfile.LoadDir(f.Dir, f.env(c))
	if err != nil {
		return f.inForce, []workflowfile.Failure{{Path: f.Dir, Err: err}}
	}
	wanted := make(map[string]*workflowfile.File, len(files))
	for _, file := range files {
		if err := Check(file, f.isFromPlugin(file.Workflow.Name), c); err != nil {
			failures = append(failures, workflowfile.Failure{Path: file.Path, Err: err})
		} else {
			wanted[file.Workflow.Name] = file
		}
	}
	before := make(map[string]*workflowfile.File, len(f.inForce))
	for _, old := range f.inForce {
		before[old.Path] = old
	}
	for _, failure := range failures {
		old := before[failure.Path]
		if old == nil {
			old = f.recall(failure.Path, c)
		}
		if old != nil && wanted[old.Workflow.Name] == nil {
			wanted[old.Workflow.Name] = old
		}
	}
	return wanted, failures
}

func (f *Files) isFromPlugin(workflow string) bool {
	return f.inForce[workflow] == nil && f.Scheduler.Workflow(workflow) != nil
}

// env leaves names unchecked in a cluster, where another node may have what this one lacks.
func (f *Files) env(c *config.Config) workflowfile.Env {
	env := workflowfile.Env{Config: c}
	if f.Scheduler.Reader().Shared() {
		return env
	}
	env.JobTypes, env.Workflows = f.Scheduler.JobTypes(), []string{}
	for _, g := range f.Scheduler.Workflows() {
		if f.isFromPlugin(g.Name) {
			env.Workflows = append(env.Workflows, g.Name)
		}
	}
	return env
}

func (f *Files) remarkOn(file *workflowfile.File) {
	for _, note := range file.Notes {
		f.Log.Warn("a file may not mean what it says", "file", file.Path, "note", note)
	}
	lacking := map[string]bool{}
	for i := range file.Workflow.Jobs {
		if j := &file.Workflow.Jobs[i]; j.Uses != "" && f.Scheduler.Job(j.Uses) == nil {
			lacking[j.Uses] = true
		} else if j.Workflow != "" && f.Scheduler.Workflow(j.Workflow) == nil {
			lacking[j.Workflow] = true
		}
	}
	if len(lacking) > 0 {
		f.Log.Warn("a file names job types or workflows that this node lacks; their jobs wait for a node that has them",
			"file", file.Path, "names", slices.Sorted(maps.Keys(lacking)))
	}
}

// Check reports what a scheduler would refuse of a file that has loaded. Taken
// says whether a plugin has registered a workflow of the same name.
func Check(file *workflowfile.File, taken bool, c *config.Config) error {
	if taken {
		return fmt.Errorf("%s: a plugin has already registered a workflow named %q; rename one of them", file.Path, file.Workflow.Name)
	}
	if err := engine.Check(file.Workflow, c); err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}
