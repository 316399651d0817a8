// Crasher is a daemon with a workflow for each way in which a job can crash it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/workflowd/workflowd/daemon"
	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

func recurse(n int) int { return recurse(n+1) + 1 }

func main() {
	daemon.Main(func(r *registry.Registry) (err error) {
		for name, crash := range map[string]func(){
			"panic":    func() { panic("in a goroutine") },
			"fatal":    func() { new(sync.Mutex).Unlock() },
			"overflow": func() { debug.SetMaxStack(1 << 20); recurse(0) },
		} {
			body := func(context.Context) (json.RawMessage, error) {
				go crash()
				select {}
			}
			err = errors.Join(err, r.AddWorkflow(&job.Workflow{Name: name, Jobs: []job.Job{{Name: "a", Func: body}}}))
		}
		return err
	})
}
