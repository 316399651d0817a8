package plugins

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/mod/modfile"
)

// apiMount is where the go command sees the embedded API. It exists only in the
// overlay, and is the same each time so that the build cache applies.
const apiMount = "/workflowd-api"

// stage is the view of the user's module that the go command gets: another
// go.mod, and files laid over the disk. All of it is kept in a temporary folder.
type stage struct {
	tmp     string
	overlay tree // By absolute path. A nil file is hidden.
	// asked has the versions that the user's go.mod requires, by module path.
	asked map[string]string
}

// newStage prepares the module of the package in dir. If it has none, goMod is empty.
func newStage(tmp, dir, goMod string, host binary) (*stage, error) {
	a, err := readAPI()
	if err != nil {
		return nil, err
	}
	s := &stage{tmp: tmp, overlay: tree{}, asked: map[string]string{}}
	var text []byte
	if goMod == "" {
		goMod, text = filepath.Join(dir, "go.mod"), a.goMod(modulePathFor(dir))
		s.overlay[goMod] = text
	} else if text, err = os.ReadFile(goMod); err != nil {
		return nil, err
	}
	mod, err := modfile.Parse(goMod, text, nil)
	if err != nil {
		return nil, err
	}
	if have := release(host.GoVersion); mod.Go != nil && version.IsValid(have) && version.Compare("go"+mod.Go.Version, have) > 0 {
		return nil, fmt.Errorf("%s needs go %s, but a plugin must be built with %s, as workflowd was; lower its go line, or rebuild workflowd with the newer Go",
			goMod, mod.Go.Version, have)
	}
	for _, r := range mod.Require {
		s.asked[r.Mod.Path] = r.Mod.Version
	}
	root := filepath.Dir(goMod)
	if modfile.ModulePath(text) == apiModule {
		err = s.mountAPI(a, root)
	} else {
		s.overlay[apiMount+"/go.mod"] = a.goMod(apiModule)
		err = errors.Join(s.mountAPI(a, apiMount), mod.AddRequire(apiModule, apiVersion), mod.AddReplace(apiModule, "", apiMount, ""))
	}
	if err != nil {
		return nil, err
	}
	if text, err = pinned(mod, host); err != nil {
		return nil, err
	}
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, tree{"staged.mod": text, "staged.sum": slices.Concat(a.sums, sums)}.write(tmp)
}

// mountAPI shows the embedded packages under root. In a checkout of ours that
// hides their files on disk, which may have changed since the host was built.
func (s *stage) mountAPI(a *api, root string) error {
	packages := map[string]bool{}
	for name := range a.sources {
		packages[path.Dir(name)] = true
	}
	for pkg := range packages {
		onDisk, err := fs.Glob(os.DirFS(root), pkg+"/*.go")
		if err != nil {
			return err
		}
		for _, name := range onDisk {
			s.overlay[filepath.Join(root, name)] = nil
		}
	}
	for name, content := range a.sources {
		s.overlay[filepath.Join(root, name)] = content
	}
	return nil
}

// pinned returns mod with each module that the host links replaced by the host's
// version. Unlike a requirement, a replacement also holds against a newer
// version, and costs nothing if the plugin does not use the module.
func pinned(mod *modfile.File, host binary) ([]byte, error) {
	for _, dep := range host.Deps {
		if source, ok := host.pin(dep.Path); ok {
			if err := mod.AddReplace(dep.Path, "", source.Path, source.Version); err != nil {
				return nil, err
			}
		}
	}
	mod.Cleanup()
	return mod.Format()
}

// flags writes the overlay, and returns the flags that show the stage to the go
// command.
func (s *stage) flags() ([]string, error) {
	dir, err := os.MkdirTemp(s.tmp, "overlay")
	if err != nil {
		return nil, err
	}
	files, backing := tree{}, map[string]string{}
	for name, content := range s.overlay {
		backing[name] = ""
		if content != nil {
			copied := strconv.Itoa(len(files)) + "-" + filepath.Base(name)
			files[copied], backing[name] = content, filepath.Join(dir, copied)
		}
	}
	if files["overlay.json"], err = json.Marshal(struct{ Replace map[string]string }{backing}); err != nil {
		return nil, err
	}
	flags := []string{"-mod=mod", "-modfile=" + filepath.Join(s.tmp, "staged.mod"), "-overlay=" + filepath.Join(dir, "overlay.json")}
	return flags, files.write(dir)
}
