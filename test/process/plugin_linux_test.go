package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/workflowd/workflowd/test/internal/rig"
)

const pluginSource = `package main

import (
	"context"
	"encoding/json"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

func Register(r *registry.Registry) error {
	say := func(context.Context) (json.RawMessage, error) { return nil, job.Skip(%q) }
	return r.AddWorkflow(&job.Workflow{Name: "say", Jobs: []job.Job{{Name: "say", Func: say}}})
}
`

func TestALoadedPluginOutlivesItsFileAndAReloadAsksForARestart(t *testing.T) {
	binary, dir, temp := rig.Build(t, "./cmd/workflowd"), t.TempDir(), t.TempDir()
	for _, build := range []string{"first", "other"} {
		write(t, dir+"/source/p.go", fmt.Sprintf(pluginSource, "the "+build+" build"))
		rig.Run(t, nil, binary, "plugin", "build", dir+"/source", "-o", dir+"/"+build+".so")
	}
	shell := func(script string) { rig.Run(t, nil, "sh", "-ec", `cd "$0"; `+script, dir) }
	shell("mkdir plugins; cp first.so plugins/p.so")
	d := rig.Serve(t, binary, []string{token, "TMPDIR=" + temp}, "--db", dir+"/db", "--plugin", dir+"/plugins", "--log-level=info").AwaitListening(t)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("the copy was left behind: %v", left)
	}
	for i, step := range []struct{ script, want string }{
		{"cp other.so plugins/p.so", "changed"},
		{": >plugins/p.so", "changed"},
		{"rm plugins/p.so", "removed"},
		{"cp first.so plugins/p.so", ""},
		{"cp other.so plugins/q.so", "added"},
	} {
		before := len(d.LogText())
		shell(step.script)
		d.Signal(syscall.SIGHUP)
		rig.Until(t, "the reload to end", func() bool { return d.Exited() || strings.Contains(d.LogText()[before:], `"msg":"loaded"`) })
		if _, said, _ := strings.Cut(d.LogText()[before:], "a restart is needed: a plugin was "); !strings.HasPrefix(said, step.want) || step.want == "" && said != "" {
			t.Errorf("after %q the reload said:\n%s", step.script, d.LogText()[before:])
		}
		env := []string{token, "WORKFLOWD_SERVER=" + d.URL()}
		rig.Run(t, env, binary, "start", "say", "--wait")
		if status := rig.Run(t, env, binary, "status", fmt.Sprint(i+1), "--json"); !strings.Contains(status, "the first build") {
			t.Errorf("after %q the run is:\n%s", step.script, status)
		}
	}
}
