package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pluginTag is the build tag that is set in a plugin's build.
const pluginTag = "workflowd_plugin"

// entryPackage is the main package made for a plugin that is a library.
const entryPackage = `package main

import (
	library %q
	"github.com/workflowd/workflowd/registry"
)

func Register(r *registry.Registry) error { return library.Register(r) }
`

// Build compiles the package in dir into the plugin out, to match the running
// binary. It changes nothing else in dir, and replaces out in one step, so that
// a daemon that has the old file loaded is unharmed. It runs none of the
// plugin's code. Lines for the user go to progress, which may be nil.
func Build(ctx context.Context, dir, out string, progress io.Writer) error {
	if filepath.Ext(out) != ".so" || isDir(out) {
		return fmt.Errorf("cannot write the plugin to %q; name a file that ends in .so", out)
	}
	if progress == nil {
		progress = io.Discard
	}
	tmp, err := os.MkdirTemp("", "workflowd-plugin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tmp)
	b, err := newBuilder(ctx, dir, tmp)
	if err != nil {
		return err
	}
	fmt.Fprintf(progress, "Building %s with %s (the first build also compiles the standard library)\n", dir, b.host.GoVersion)
	if err := replaceFile(out, func(fresh string) error { return b.build(ctx, fresh, progress) }); err != nil {
		return fmt.Errorf("cannot build %s:\n%w", dir, err)
	}
	return nil
}

// replaceFile has write make a file beside path, and renames that to path.
func replaceFile(path string, write func(fresh string) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	beside, err := os.MkdirTemp(filepath.Dir(path), ".workflowd-build-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.RemoveAll(beside)
	fresh := filepath.Join(beside, filepath.Base(path))
	if err := write(fresh); err != nil {
		return err
	}
	return os.Rename(fresh, path)
}

type builder struct {
	dir   string
	host  binary
	tools *toolchain
	stage *stage
}

func newBuilder(ctx context.Context, dir, tmp string) (*builder, error) {
	if !hasGoFiles(dir) {
		return nil, fmt.Errorf("%s is not a folder with Go files; name a plugin's folder, or make one with \"workflowd plugin new\"", dir)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	b := &builder{}
	if b.dir, err = filepath.EvalSymlinks(abs); err != nil {
		return nil, err
	}
	if b.host, err = readHost(); err != nil {
		return nil, err
	}
	if b.tools, err = findToolchain(ctx, b.host); err != nil {
		return nil, err
	}
	env, err := b.tools.readEnv(ctx, b.dir)
	if err != nil {
		return nil, err
	}
	if env.GOMOD == os.DevNull {
		env.GOMOD = ""
	}
	b.stage, err = newStage(tmp, b.dir, env.GOMOD, b.host)
	return b, err
}

func (b *builder) build(ctx context.Context, out string, progress io.Writer) error {
	listing, err := b.goCommand(ctx, "list", "-e", "-deps", "-json="+listedFields, ".")
	if err != nil {
		return err
	}
	packages, err := parsePackages(listing)
	if err != nil {
		return err
	}
	b.reportPins(packages, progress)

	root := packages[len(packages)-1]
	name, err := root.pluginPath()
	if err != nil {
		return err
	}
	if root.Name != "main" {
		entry := listedPackage{ImportPath: root.ImportPath + "/workflowd-entry"}
		b.stage.overlay[filepath.Join(b.dir, "workflowd-entry", "main.go")] = fmt.Appendf(nil, entryPackage, root.ImportPath)
		packages, root = append(packages, entry), entry
	}
	self, err := executable()
	if err != nil {
		return err
	}
	args := append(b.compilerFlags(packages, name),
		"-asmflags=-p="+name, "-ldflags=-pluginpath="+name, "-toolexec="+quoteArg(self)+" "+toolRole,
		"-buildmode=plugin", "-pgo=off", "-o", out, root.ImportPath)
	_, err = b.goCommand(ctx, "build", args...)
	return err
}

// goCommand runs go list or go build on the stage, with the host's flags.
func (b *builder) goCommand(ctx context.Context, verb string, args ...string) ([]byte, error) {
	flags, err := b.stage.flags()
	if err != nil {
		return nil, err
	}
	flags = append(flags, "-tags="+b.host.setting("-tags")+","+pluginTag)
	for _, flag := range sharedSwitches {
		if b.host.has(flag) {
			flags = append(flags, flag)
		}
	}
	return b.tools.run(ctx, b.dir, slices.Concat([]string{verb}, flags, args)...)
}

// compilerFlags gives each package its recorded folder, and the last one, which
// is main, the plugin's name.
func (b *builder) compilerFlags(packages []listedPackage, name string) []string {
	var flags []string
	// A host built for a debugger has flags for all packages. Those for one
	// package replace them, and so repeat them.
	common, forAll := strings.CutPrefix(b.host.setting("-gcflags"), "all=")
	if forAll {
		flags = append(flags, "-gcflags=all="+common)
	} else {
		common = ""
	}
	for i, p := range packages {
		own := ""
		if recorded, ok := p.recordedDir(b.host); ok {
			own = " " + relocation(p.Dir, recorded)
		}
		if i == len(packages)-1 {
			own += " -p=" + name
		}
		if own != "" {
			flags = append(flags, "-gcflags="+p.ImportPath+"="+common+own)
		}
	}
	return flags
}

// reportPins tells the user of each module whose version is not the one asked for.
func (b *builder) reportPins(packages []listedPackage, progress io.Writer) {
	told := map[string]bool{}
	for _, p := range packages {
		if p.Module == nil || told[p.Module.Path] {
			continue
		}
		told[p.Module.Path] = true
		asked := b.stage.asked[p.Module.Path]
		if source, ok := b.host.pin(p.Module.Path); ok && asked != "" && asked != source.Version {
			fmt.Fprintf(progress, "Using %s, which workflowd links, in place of the %s in go.mod\n", source, asked)
		}
	}
}

// quoteArg quotes for the go command's flags, which have no escapes.
func quoteArg(arg string) string {
	if strings.Contains(arg, `"`) {
		return "'" + arg + "'"
	}
	return `"` + arg + `"`
}
