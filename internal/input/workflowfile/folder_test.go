package workflowfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

const leaf = "jobs: {a: {uses: noop}}\n"

func parentOf(children ...string) string {
	content := "jobs:\n"
	for _, child := range children {
		content += fmt.Sprintf("  %s: {workflow: %[1]s}\n", child)
	}
	return content
}

func names(files []*File) string {
	var all []string
	for _, file := range files {
		all = append(all, file.Workflow.Name)
	}
	return strings.Join(all, " ")
}

func TestLoadDir(t *testing.T) {
	t.Chdir(folder(t,
		"a.yaml", parentOf("b", "plugin", "misspelt", "unparsed"),
		"b.YML", leaf+"schedule: {after: a}",
		"c.json", `{"jobs": {"a": {"uses": "noop"}}}`,
		"d.yaml", leaf+"name: b",
		"e.yaml", "name: misspelt\njbos: {}",
		"f.yaml", parentOf("nobody"),
		"unparsed.yaml", "{",
		"sub.yaml/linked.yaml", leaf,
		".hidden.yaml", "{", ".#a.yaml", "{", "#a.yaml#", "{", "~$a.yaml", "{", "a.yaml~", "{", "a.yaml.bak", "{", "notes.txt", "{",
	))
	if err := errors.Join(os.Symlink("sub.yaml/linked.yaml", "g.yaml"), os.Symlink("gone", "h.yaml")); err != nil {
		t.Fatal(err)
	}
	files, failed, err := LoadDir(".", Env{Workflows: []string{"plugin"}})
	if got := names(files); err != nil || got != "a b c g" {
		t.Errorf("got %q, %v", got, err)
	}
	want := []string{
		`d.yaml:2: the workflow "b" is already defined in b.YML`, "e.yaml:2: unknown key",
		`f.yaml:2: job "nobody" runs the workflow "nobody"`, "h.yaml: no such file", "unparsed.yaml:",
	}
	if len(failed) != len(want) {
		t.Fatalf("got %v", failed)
	}
	for i, f := range failed {
		if !strings.HasPrefix(f.Err.Error(), want[i]) || !strings.HasPrefix(want[i], f.Path) {
			t.Errorf("got %v, want %s", f, want[i])
		}
	}
	if files, _, _ := LoadDir(".", Env{}); names(files) != "a b c f g" {
		t.Errorf("with children unchecked, got %q", names(files))
	}
	if _, _, err := LoadDir("none", Env{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestLoadWithChildren(t *testing.T) {
	t.Chdir(folder(t,
		"top.yaml", parentOf("middle", "plugin", "top"),
		"other-name.yaml", parentOf("leaf", "top")+"name: middle",
		"leaf.yml", leaf,
		"leaf.json", "{",
		"plugin.yaml", "{",
		"follower.yaml", leaf+"schedule: {after: leaf}",
		"stray.yaml", leaf+"schedule: {after: nobody}",
		"orphan.yaml", parentOf("leaf", "midle"),
		"of-broken.yaml", parentOf("broken"), "broken.yaml", "jobs:\n\ta:",
		"of-twins.yaml", parentOf("twin"), "twin.yaml", leaf, "twin.yml", leaf,
	))
	plugins := Env{Workflows: []string{"plugin"}}
	for _, c := range []struct {
		path string
		env  Env
		want string
	}{
		{"./top.yaml", plugins, "top middle leaf"},
		{"follower.yaml", plugins, "follower"},
		{"stray.yaml", Env{}, "stray"},
		{"stray.yaml", plugins, `stray.yaml:2: the schedule comes after the workflow "nobody", which does not exist`},
		{"orphan.yaml", Env{}, `orphan.yaml:3: job "midle" runs the workflow "midle", which does not exist (did you mean "middle"?)`},
		{"of-broken.yaml", plugins, "broken.yaml:2: not valid YAML"},
		{"of-twins.yaml", plugins, `twin.yml: the workflow "twin" is already defined in twin.yaml`},
	} {
		files, err := LoadWithChildren(c.path, c.env)
		if err == nil && names(files) != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) || (err != nil) != strings.Contains(c.want, ":") {
			t.Errorf("%s: got %q, %v; want %s", c.path, names(files), err, c.want)
		}
	}
}
