package plugins

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGoToolsWorkInAScaffold(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "我的 plugin")
	must(t, New(dir))
	must(t, create(filepath.Join(dir, "extra.go"), []byte("package main\nimport _ \"example.test/extra\"\n")))
	for _, command := range []string{"get example.test/extra@v1.0.0", "mod tidy", "vet ./...", "test ./...", "build -o /dev/null ."} {
		_, err := execute(dir, nil, "go", strings.Fields(command)...)
		must(t, err)
	}
	host := plainHost(t)
	mentions(t, host.succeeds(t, "check", host.build(t, dir)), `"job_types":["hello.greet"],"workflows":["hello"]`)
}

func TestNewNeverOverwrites(t *testing.T) {
	dir := folder(t, "plugin.go", "mine")
	if err := New(dir); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("got %v, want a refusal", err)
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	if len(entries) != 1 || read(t, filepath.Join(dir, "plugin.go")) != "mine" {
		t.Errorf("the folder changed: %v", entries)
	}
}

func TestModulePathFor(t *testing.T) {
	for dir, want := range map[string]string{
		"/x/My Jobs": "my-jobs", "/x/time": "time", "/x/插件": "hello", "/x/v1": "hello", "/x/aux": "hello", "/": "hello",
	} {
		if got := modulePathFor(dir); got != "plugins.local/"+want {
			t.Errorf("%s: got %s, want %s", dir, got, want)
		}
	}
}
