package reload

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/internal/basic/text"
	"github.com/workflowd/workflowd/internal/input/thrift"
	"github.com/workflowd/workflowd/internal/input/workflowfile"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/store"
)

const (
	// keepLimit bounds the wait for the database, and keepSize one transaction.
	keepLimit = 30 * time.Second
	keepSize  = 4 << 20
)

// storedPath names a file in the database, wherever the daemon was started from.
func storedPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return text.ForStorage(path, 2000)
}

// recall returns the version of a file that last loaded before this daemon
// started, or nil if there is none that c admits.
func (f *Files) recall(path string, c *config.Config) *workflowfile.File {
	ctx, cancel := context.WithTimeout(context.Background(), keepLimit)
	defer cancel()
	file := &workflowfile.File{Path: path}
	spec, err := f.Scheduler.Reader().File(ctx, storedPath(path))
	if err == nil {
		err = json.Unmarshal(spec, &file.Workflow)
	}
	if err == nil {
		_, err = job.Compile(file.Workflow)
	}
	if err == nil {
		err = Check(file, f.isFromPlugin(file.Workflow.Name), c)
	}
	if err == nil {
		return file
	}
	if !errors.Is(err, store.ErrNotFound) {
		f.Log.Error("a file's last good version cannot be used either", "file", path, "error", err)
	}
	return nil
}

// Keep stores the files that are in force, so that they outlast a bad edit and a
// restart. Call it once the scheduler has started; [Files.Reload] does so itself.
func (f *Files) Keep() {
	if f.Dir == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), keepLimit)
	defer cancel()
	defer thrift.Begin()()
	if err := f.keep(ctx); err != nil {
		f.Log.Warn("the workflow files could not be stored; the next reload tries again", "error", err)
	}
}

func (f *Files) keep(ctx context.Context) error {
	changes, err := f.goneFiles(ctx)
	if err != nil {
		return err
	}
	size, kept := 0, make(map[*job.Workflow]bool, len(f.inForce))
	commit := func() error {
		batch := changes
		changes, size = map[string]store.JSON{}, 0
		return f.Scheduler.Update(ctx, func(tx *store.Tx, _ store.Time) error {
			// In one order, so that nodes which start together cannot deadlock.
			for _, path := range slices.Sorted(maps.Keys(batch)) {
				if spec := batch[path]; spec == nil {
					tx.DeleteFile(path)
				} else {
					tx.PutFile(path, spec)
				}
			}
			return nil
		})
	}
	for _, file := range f.inForce {
		if kept[file.Workflow] = true; f.kept[file.Workflow] && f.stored[storedPath(file.Path)] {
			continue
		}
		var spec bytes.Buffer
		encoder := json.NewEncoder(&spec)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(file.Workflow); err != nil {
			return err
		}
		if changes[storedPath(file.Path)], size = spec.Bytes(), size+spec.Len(); size > keepSize {
			if err := commit(); err != nil {
				return err
			}
		}
	}
	if err = commit(); err == nil {
		f.kept = kept
	}
	return err
}

// goneFiles returns the stored paths in this folder that no file has any longer.
func (f *Files) goneFiles(ctx context.Context) (map[string]store.JSON, error) {
	paths, err := f.Scheduler.Reader().FilePaths(ctx)
	present := map[string]bool{}
	for _, file := range f.inForce {
		present[storedPath(file.Path)] = true
	}
	for _, failure := range f.Failures() {
		present[storedPath(failure.Path)] = true
	}
	gone, dir := map[string]store.JSON{}, storedPath(f.Dir)
	f.stored = make(map[string]bool, len(paths))
	for _, path := range paths {
		if f.stored[path] = true; filepath.Dir(path) == dir && !present[path] && !present[dir] {
			gone[path] = nil
		}
	}
	return gone, err
}
