package plugins

import (
	"errors"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/workflowd/workflowd/registry"
)

// binary is how a program or a plugin was built.
type binary struct{ *debug.BuildInfo }

// sharedSwitches are the build flags that change every package.
var sharedSwitches = []string{"-trimpath", "-race", "-msan", "-asan"}

// readHost describes the running binary.
func readHost() (binary, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok || (binary{info}).setting("CGO_ENABLED") != "1" {
		return binary{}, errors.New("this workflowd cannot use plugins; build it with the go command, a C compiler and CGO_ENABLED=1")
	}
	return binary{info}, nil
}

func (b binary) setting(key string) string {
	for _, s := range b.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

func (b binary) has(flag string) bool { return b.setting(flag) == "true" }

func (b binary) platform() string { return b.setting("GOOS") + "/" + b.setting("GOARCH") }

// moduleOf returns the module that a package belongs to, or nil if b has none.
func (b binary) moduleOf(pkg string) *debug.Module {
	var found *debug.Module
	for _, m := range append([]*debug.Module{&b.Main}, b.Deps...) {
		if within(pkg, m.Path) && (found == nil || len(m.Path) > len(found.Path)) {
			found = m
		}
	}
	return found
}

// pin returns the module in which b found the source of the one with that path,
// if that can be downloaded. Ours cannot, and is embedded.
func (b binary) pin(modulePath string) (module.Version, bool) {
	m := b.moduleOf(modulePath)
	if m == nil || m == &b.Main || m.Path != modulePath || m.Path == apiModule {
		return module.Version{}, false
	}
	source := sourceOf(m)
	return source, !modfile.IsDirectoryPath(source.Path)
}

func sourceOf(m *debug.Module) module.Version {
	if m.Replace != nil {
		m = m.Replace
	}
	return module.Version{Path: m.Path, Version: m.Version}
}

// hostDir returns the folder that the running binary recorded for the source of
// a module, if a plugin can share that module. The folder need not exist.
func hostDir(host binary, modulePath string) (string, bool) {
	if modulePath == apiModule {
		return path.Dir(path.Dir(sourceFile(reflect.ValueOf(registry.New)))), true
	}
	source, pinned := host.pin(modulePath)
	if !pinned {
		return "", false
	}
	if host.has("-trimpath") {
		return modulePath + "@" + host.moduleOf(modulePath).Version, true
	}
	// Any one dependency shows where the module cache was.
	cache, _, _ := strings.Cut(sourceFile(reflect.ValueOf(modfile.Parse)), "golang.org/x/mod@")
	// Neither can fail for a module that was built.
	escapedPath, _ := module.EscapePath(source.Path)
	escapedVersion, _ := module.EscapeVersion(source.Version)
	return cache + escapedPath + "@" + escapedVersion, true
}

func sourceFile(fn reflect.Value) string {
	file, _ := runtime.FuncForPC(fn.Pointer()).FileLine(fn.Pointer())
	return file
}
