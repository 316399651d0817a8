package plugins

import (
	"context"
	"fmt"

	"github.com/workflowd/workflowd/registry"
)

// Report describes a plugin that can load.
type Report struct {
	Path      string `json:"path"`
	GoVersion string `json:"go_version"`
	// JobTypes and Workflows are the names that it registers, sorted, and never nil.
	JobTypes  []string `json:"job_types"`
	Workflows []string `json:"workflows"`
}

// Check loads one plugin file in a child process and reports what it registers.
// If it cannot load, the error gives the file, the cause and the fix.
func Check(ctx context.Context, path string) (Report, error) {
	reports, err := try(ctx, []string{path})
	if err != nil {
		return Report{}, err
	}
	return reports[0], nil
}

// Load registers plugins with r, in order. Each path is a plugin file, or a
// folder whose .so files are loaded in the order of their names. A file that is
// named twice loads once.
//
// None is opened in this process unless all load together in a child. They may
// still fail here, as on a name that r already had; then r keeps what was
// registered until that point. An error gives the file, the cause and the fix,
// and may quote what a plugin printed.
func Load(ctx context.Context, r *registry.Registry, paths []string) error {
	files, err := expand(paths)
	if err != nil || len(files) == 0 {
		return err
	}
	timeout, err := stepTimeout()
	if err != nil {
		return err
	}
	if _, err := try(ctx, files); err != nil {
		return err
	}
	o := opener{r, timeout, func(string) {}}
	for _, file := range files {
		if err := o.open(ctx, file); err != nil {
			return blame(file, err)
		}
	}
	return nil
}

// try finds out, at no risk to this process, what each of the files registers.
func try(ctx context.Context, files []string) ([]Report, error) {
	host, err := readHost()
	if err != nil {
		return nil, err
	}
	candidates, err := inspect(host, files)
	if err != nil {
		return nil, err
	}
	return watchTrial(ctx, host, candidates)
}

func blame(file string, err error) error { return fmt.Errorf("plugin %s: %w", file, err) }
