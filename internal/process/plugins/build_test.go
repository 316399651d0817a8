package plugins

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestBuildMatchesEachKindOfHost(t *testing.T) {
	t.Parallel()
	const goMod = "module mine\n\ngo 1.22\n\nrequire (\n\texample.test/Native v1.1.0\n\texample.test/extra v1.0.0\n)\n"
	source := probe("probe", `fmt.Sprint(native.Owner, " ", native.Version(), " ", extra.Version(), " ", native.One())`,
		"fmt", "example.test/Native", "example.test/extra")
	for _, how := range []string{"build", "install", "build -trimpath", "build -race"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			host, words := plainHost(t), strings.Fields(how)
			if len(words) > 1 && testing.Short() {
				t.Skip("compiles the standard library twice more")
			}
			if how != "build" {
				var err error
				host, err = buildHost(words[0], words[1:]...)
				must(t, err)
			}
			dir, out := folder(t, "go.mod", goMod, "p.go", source), filepath.Join(t.TempDir(), "p.so")
			mentions(t, host.succeeds(t, "build", dir, out), "Using example.test/Native@v1.0.0", "v1.1.0 in go.mod")
			mentions(t, host.succeeds(t, "load", out), "probe host v1.0.0 v1.0.0 1")
			if entries, _ := os.ReadDir(dir); len(entries) != 2 || read(t, filepath.Join(dir, "go.mod")) != goMod {
				t.Errorf("the build changed the folder: %v", entries)
			}
			if how != "build" {
				mentions(t, plainHost(t).refuses(t, "load", out), append(words[1:], out, rebuildIt)...)
			}
		})
	}
}

func TestBuildTakesFoldersOfEachShape(t *testing.T) {
	t.Parallel()
	checkout, err := hostSource()
	must(t, err)
	checkout["examples/one/p.go"] = []byte(probe("probe", "words.Word", apiModule+"/examples/words"))
	checkout["examples/words/w.go"] = []byte("package words\nconst Word = `example`\n")
	checkout["job/later.go"] = []byte("package job\nfunc AddedAfterTheHostWasBuilt() {}\n")
	checkoutDir := t.TempDir()
	must(t, checkout.write(checkoutDir))

	for name, c := range map[string]struct{ dir, want string }{
		"no module": {folder(t, "p.go", probe("probe", "native.Version() + extra.Version()", "example.test/Native", "example.test/extra")), "v1.0.0v1.1.0"},
		"checkout":  {filepath.Join(checkoutDir, "examples/one"), "example"},
		"library below its module": {filepath.Join(folder(t,
			"go.mod", "module mine\r\ngo 1.22\r\nreplace "+apiModule+" v0.0.0 => ../gone\r\n",
			"internal/words/w.go", "package words\nconst Word = `library`\n",
			"jobs/p.go", strings.Replace(probe("probe", "words.Word", "mine/internal/words"), "main", "jobs", 1),
			"jobs/static.go", "//go:build !workflowd_plugin\n\npackage jobs\nimport _ \""+apiModule+"/daemon\"\n"), "jobs"), "library"},
		"C files": {folder(t, "p.go", probe("probe", "word()"), "word.c", `const char *word(void) { return "from C"; }`,
			"c.go", "package main\n// const char *word(void);\nimport \"C\"\nfunc word() string { return C.GoString(C.word()) }\n"), "from C"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := plainHost(t).with("GOFLAGS=-trimpath -mod=vendor", "CGO_ENABLED=0")
			mentions(t, host.succeeds(t, "load", host.build(t, c.dir)), "probe "+c.want)
		})
	}
}

func TestRebuildingSparesARunningHostAndUsesTheCache(t *testing.T) {
	t.Parallel()
	host, dir := plainHost(t), folder(t, "p.go", probe("probe", `"old"`))
	out := host.build(t, dir)
	running := exec.Command(host.path, "load", out)
	stdin, err := running.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := running.StdoutPipe()
	must(t, err)
	must(t, running.Start())
	lines := bufio.NewReader(stdout)
	_, err = lines.ReadString('\n')
	must(t, err)

	must(t, os.WriteFile(filepath.Join(dir, "p.go"), []byte(probe("probe", `"new"`)), 0o666))
	// This go command logs the tools that each build runs.
	goCommand, err := exec.LookPath("go")
	must(t, err)
	log := filepath.Join(t.TempDir(), "log")
	logging := fakeGo(t, `[ "$1" = build ] || exec "$REAL" "$@"; shift; exec "$REAL" build -x "$@" 2>"$LOG"`)
	host.with("PATH="+logging+":"+os.Getenv("PATH"), "REAL="+goCommand, "LOG="+log).succeeds(t, "build", dir, out)
	if compiled := strings.Count(read(t, log), "/compile -o "); compiled != 1 {
		t.Errorf("%d packages were compiled, want only the one that changed", compiled)
	}

	must(t, stdin.Close())
	rest, err := io.ReadAll(lines)
	must(t, err)
	must(t, running.Wait())
	mentions(t, string(rest), "probe old")
	mentions(t, host.succeeds(t, "load", out), "probe new")
}

// fakeGo returns a folder whose go command is a shell script.
func fakeGo(t *testing.T, script string) string {
	dir := folder(t, "go", "#!/bin/sh\n"+script+"\n")
	must(t, os.Chmod(filepath.Join(dir, "go"), 0o700))
	return dir
}

func TestBuildExplainsFailures(t *testing.T) {
	t.Parallel()
	good, version := folder(t, "p.go", probe("probe", `""`)), release(runtime.Version())
	for name, c := range map[string]struct {
		dir       string
		env, want []string
	}{
		"compile error":  {dir: folder(t, "p.go", probe("probe", "nothing")), want: []string{"p.go:6:", "undefined: nothing"}},
		"syntax error":   {dir: folder(t, "p.go", "pakage main"), want: []string{"p.go:1:1", "expected 'package'"}},
		"bad go.mod":     {dir: folder(t, "p.go", "package main", "go.mod", "module m\nrequir x\n"), want: []string{"go.mod:2"}},
		"newer go.mod":   {dir: folder(t, "p.go", "package main", "go.mod", "module m\ngo 1.999\n"), want: []string{"go.mod needs go 1.999", version}},
		"standard name":  {dir: folder(t, "p.go", "package main", "go.mod", "module plugin\n"), want: []string{"change the module line"}},
		"unknown import": {dir: folder(t, "p.go", probe("probe", `""`, "example.test/none")), want: []string{"p.go:2:", "example.test/none"}},
		"not the API":    {dir: folder(t, "p.go", probe("probe", `""`, apiModule+"/engine")), want: []string{"p.go:2:", "only job, listener and registry"}},
		"no source":      {dir: t.TempDir(), want: []string{"not a folder with Go files", "plugin new"}},
		"no Go":          {good, []string{"PATH=" + t.TempDir()}, []string{"no go command", "install " + version}},
		"no C compiler":  {good, []string{"CC=absent-cc"}, []string{"absent-cc", "install gcc"}},
		"another Go": {good, []string{"PATH=" + fakeGo(t, `echo '{"GOVERSION":"go1.21.0","GOTOOLCHAIN":"local"}'`)},
			[]string{"go1.21.0", "install " + version, "GOTOOLCHAIN=auto"}},
	} {
		t.Run(name, func(t *testing.T) {
			outDir := folder(t, "p.so", "old")
			out := filepath.Join(outDir, "p.so")
			mentions(t, plainHost(t).with(c.env...).refuses(t, "build", c.dir, out), c.want...)
			if entries, _ := os.ReadDir(outDir); len(entries) != 1 || read(t, out) != "old" {
				t.Errorf("the failed build changed the output folder: %v", entries)
			}
		})
	}
	mentions(t, plainHost(t).refuses(t, "build", good, filepath.Join(good, "p.go")), "ends in .so")
}
