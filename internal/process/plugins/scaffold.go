package plugins

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

//go:embed scaffold/*.txt
var scaffold embed.FS

// apiCopy is the folder of a scaffold in which Go's tools find our module.
const apiCopy = ".workflowd"

const scaffoldRequirements = `
require %[1]s %[2]s

// This copy of the API serves editors, go vet and go test.
// "workflowd plugin build" uses the one inside the binary.
replace %[1]s => ./%[3]s
`

// New writes a working plugin, which registers the workflow "hello", into dir.
// It makes dir if need be, and writes nothing if one of its files is there
// already: that error is an [fs.ErrExist].
func New(dir string) error {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	files, err := scaffoldFiles(modulePathFor(abs))
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w; choose a new or empty folder", path, fs.ErrExist)
		}
	}
	if err := files.write(abs); err != nil {
		return fmt.Errorf("cannot write a plugin in %s: %w", dir, err)
	}
	return nil
}

func scaffoldFiles(modulePath string) (tree, error) {
	a, err := readAPI()
	if err != nil {
		return nil, err
	}
	files := tree{
		"go.mod":            fmt.Appendf(a.goMod(modulePath), scaffoldRequirements, apiModule, apiVersion, apiCopy),
		apiCopy + "/go.mod": a.goMod(apiModule),
	}
	for name, content := range a.sources {
		files[apiCopy+"/"+name] = content
	}
	entries, err := scaffold.ReadDir("scaffold")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if files[strings.TrimSuffix(entry.Name(), ".txt")], err = scaffold.ReadFile("scaffold/" + entry.Name()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

var notInModulePath = regexp.MustCompile(`[^a-z0-9]+`)

// modulePathFor names a module after its folder, as far as Go's rules allow. The
// prefix keeps a folder such as "time" apart from the standard library.
func modulePathFor(dir string) string {
	const prefix = "plugins.local/"
	name := strings.Trim(notInModulePath.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
	if module.CheckPath(prefix+name) != nil || name == "vendor" {
		name = "hello"
	}
	return prefix + name
}
