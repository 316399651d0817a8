package plugins

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/workflowd/workflowd"
)

const (
	apiModule = "github.com/workflowd/workflowd"
	// apiVersion is a placeholder: the module is always replaced by a folder.
	apiVersion = "v0.0.0"
)

// tree is the content of files, by slash-separated path.
type tree map[string][]byte

func (t tree) write(dir string) error {
	for name, content := range t {
		if err := create(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return nil
}

// create writes a file that must not exist yet.
func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(content); err != nil {
		return err
	}
	return f.Close()
}

// api is the part of our module that plugins may import.
type api struct {
	// sources has the packages' Go files, without tests.
	sources   tree
	goVersion string
	// sums is our go.sum, which spares a look-up for each pinned module.
	sums []byte
}

func readAPI() (*api, error) {
	a := &api{sources: tree{}}
	err := fs.WalkDir(workflowd.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		content, err := workflowd.Source.ReadFile(name)
		if err != nil {
			return err
		}
		switch name {
		case "go.sum":
			a.sums = content
		case "go.mod":
			mod, err := modfile.ParseLax(name, content, nil)
			if err != nil {
				return err
			}
			a.goVersion = mod.Go.Version
		default:
			a.sources[name] = content
		}
		return nil
	})
	return a, err
}

// goMod is that of a module with no requirements, in our version of the language.
func (a *api) goMod(module string) []byte {
	return fmt.Appendf(nil, "module %s\n\ngo %s\n", module, a.goVersion)
}

// within reports whether an import path is that of a module or lies below it.
func within(pkg, module string) bool { return strings.HasPrefix(pkg+"/", module+"/") }
