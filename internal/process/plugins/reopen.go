package plugins

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/workflowd/workflowd/registry"
)

// Files returns the very builds that were loaded, for [Reopen] in a child process.
func (l Loaded) Files() []*os.File { return l.files }

// Reopen registers the plugins that the parent process loaded, whatever has become
// of their paths since. Go opens a plugin only by a path, so each is copied again:
// into scratch, unless the parent's copy had to be elsewhere.
func Reopen(r *registry.Registry, files []*os.File, scratch string) error {
	if len(files) == 0 {
		return nil
	}
	timeout, err := stepTimeout()
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := reopen(opener{r, timeout, func(string) {}}, file, scratch); err != nil {
			return fmt.Errorf("loading a plugin: %w", err)
		}
	}
	return nil
}

func reopen(o opener, file *os.File, scratch string) error {
	path := file.Name()
	if strings.HasPrefix(filepath.Base(path), copyPrefix) {
		dir := filepath.Dir(path)
		if dir == filepath.Clean(os.TempDir()) {
			dir = scratch
		}
		// The file's offset is shared with other children, so it is left alone.
		var err error
		if path, err = writeCopy(dir, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
			return err
		}
		defer os.Remove(path)
	}
	return o.open(context.Background(), path)
}
