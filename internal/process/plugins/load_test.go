package plugins

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/workflowd/workflowd/registry"
)

func TestScaffoldsOfOneNameLoadTogether(t *testing.T) {
	t.Parallel()
	host, plugins := plainHost(t), folder(t, "README", "", "._a.so", "not a plugin")
	scaffolded := func(workflow, out string) string {
		dir := filepath.Join(t.TempDir(), "hello")
		host.succeeds(t, "new", dir)
		file := filepath.Join(dir, "plugin.go")
		must(t, os.WriteFile(file, []byte(strings.Replace(read(t, file), `"hello"`, `"`+workflow+`"`, 1)), 0o666))
		host.succeeds(t, "build", dir, out)
		return out
	}
	a := scaffolded("hello", filepath.Join(plugins, "a.so"))
	scaffolded("other", filepath.Join(plugins, "b.so"))
	link := filepath.Join(t.TempDir(), "link.so")
	must(t, os.Symlink(a, link))
	mentions(t, host.succeeds(t, "load", a, plugins, link, t.TempDir()), "[hello.greet noop other.greet]")

	rival := scaffolded("hello", filepath.Join(t.TempDir(), "rival.so"))
	mentions(t, host.refuses(t, "load", plugins, rival), "plugin "+rival, `workflow named "hello"`, "rename", "the other is in plugin "+a)
	copied := filepath.Join(folder(t, "copy.so", read(t, a)), "copy.so")
	mentions(t, host.refuses(t, "load", a, copied), "plugin "+copied, "same identity as plugin "+a)
}

// misbehaving does what its environment asks, so that one build serves each case.
const misbehaving = `package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/workflowd/workflowd/registry"
)

func init() { _ = misbehave("init") }

func Register(*registry.Registry) error { return misbehave("Register") }

func misbehave(step string) error {
	switch os.Getenv("IN_" + step) {
	case "panic":
		panic("boom")
	case "exit":
		fmt.Println("goodbye")
		os.Exit(0)
	case "crash":
		go panic("elsewhere")
		select {}
	case "hang":
		select {}
	case "goexit":
		runtime.Goexit()
	case "fail":
		return errors.New("no licence")
	case "print":
		fmt.Println("chatter")
	}
	return nil
}
`

func TestMisbehavingPluginsAreContained(t *testing.T) {
	t.Parallel()
	host := plainHost(t)
	file := host.build(t, folder(t, "p.go", misbehaving))
	for _, step := range []string{stepInit, stepRegister} {
		for act, want := range map[string][]string{
			"panic":  {"panicked at", "p.go:19: boom"},
			"exit":   {"ended the process (exit status 0)", "goodbye"},
			"crash":  {"ended the process", "panic: elsewhere"},
			"goexit": {"Goexit"},
		} {
			mentions(t, host.with("IN_"+step+"="+act).refuses(t, "load", file), append(want, file+": its "+step)...)
		}
		// A busy machine may use up the time in init before Register can hang.
		mentions(t, host.with("IN_"+step+"=hang", timeoutVariable+"=500ms").refuses(t, "load", file), file, "did not return within 500ms", timeoutVariable)
		if output := host.with("IN_"+step+"=print").succeeds(t, "load", file); strings.Count(output, "chatter") != 1 {
			t.Errorf("want the plugin's output once, got:\n%s", output)
		}
	}
	mentions(t, host.with("IN_Register=fail").refuses(t, "check", file), file, "Register failed: no licence")
	mentions(t, host.with(timeoutVariable+"=soon").refuses(t, "load", file), timeoutVariable, "such as 2m")
	mentions(t, host.succeeds(t, "check", file), `"job_types":[],"workflows":[]`)
}

func TestFilesThatAreNotPluginsAreRefused(t *testing.T) {
	t.Parallel()
	host := plainHost(t)
	noEntry := host.build(t, folder(t, "p.go", "package main\nfunc Setup() {}\n"))
	wrongEntry := host.build(t, folder(t, "p.go", "package main\nfunc Register(int) {}\n"))
	whole, version := read(t, noEntry), runtime.Version()
	other := "go0" + version[3:]
	dir := folder(t, "empty.so", "", "text.so", "hello", "half.so", whole[:len(whole)/2], "nearly.so", whole[:len(whole)-1],
		"toolchain.so", strings.ReplaceAll(whole, version, other), "source/p.go", "package main")
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, syscall.Mkfifo(in("pipe.so"), 0o600))
	for file, want := range map[string]string{
		noEntry:            "no entry point; add \"" + entryPoint,
		wrongEntry:         "its Register is a func(int); declare it as",
		host.path:          "-buildmode=exe",
		in("empty.so"):     "truncated",
		in("half.so"):      "truncated",
		in("nearly.so"):    "truncated",
		in("text.so"):      "not a Go plugin",
		in("toolchain.so"): "built with " + other + ", and workflowd with " + version,
		in("pipe.so"):      "not a file",
		in("absent.so"):    "no such file",
		in("source"):       "plugin build",
	} {
		for _, command := range []string{"load", "check"} {
			mentions(t, host.refuses(t, command, file), file, want)
		}
	}
}

func TestConflictsNameBothSides(t *testing.T) {
	t.Parallel()
	host := plainHost(t)
	withExtra := func(name, version string) string {
		return host.build(t, folder(t, "go.mod", "module "+name+"\nrequire example.test/extra "+version+"\n",
			"p.go", probe(name, "extra.Version()", "example.test/extra")))
	}
	a, b := withExtra("a", "v1.0.0"), withExtra("b", "v1.1.0")
	mentions(t, host.refuses(t, "load", a, b), b+": it uses example.test/extra@v1.1.0", a+" uses example.test/extra@v1.0.0", "same version")

	withWords := func(name string) string {
		return host.build(t, folder(t, "go.mod", "module same\n", "p.go", probe(name, "words.Word", "same/words"),
			"words/w.go", "package words\nvar Word = `"+name+"`\n"))
	}
	c, d := withWords("c"), withWords("d")
	mentions(t, host.refuses(t, "load", a, c, d), d+": it and plugin "+c, "same/words", "its own path")
}

func TestAPluginBuiltWithoutUsIsExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, New(dir))
	_, err := execute(dir, nil, "go", "build", "-buildmode=plugin", "-o", "p.so", ".")
	must(t, err)
	mentions(t, plainHost(t).refuses(t, "load", filepath.Join(dir, "p.so")), "p.so", "its package "+apiModule, rebuildIt)
}

func TestLoadingNothingStartsNoTrial(t *testing.T) {
	// This binary never calls ServeTrial, so a trial would be an error.
	_, err := Load(t.Context(), registry.New(), []string{t.TempDir()})
	must(t, err)
	if _, err := executable(); err == nil {
		t.Error("a program that does not serve trials may start one")
	}
}
