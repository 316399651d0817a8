//go:build linux

package chaos

import (
	"github.com/workflowd/workflowd/test/chaos/check"
	"github.com/workflowd/workflowd/test/chaos/model"
)

// feature is what puts one part of the product to the test. Package check has its promise.
type feature struct {
	// common are workflows that any user starts, cancels and retries. Nobody but the feature starts its own.
	common, own []*model.Workflow
	// prepare sets up what it needs, and adds to the config.
	prepare func(*world)
	// act is what a user of its own does, again and again. Without it, that user orders the common workflows.
	act func(*user)
	// inspect gathers evidence from the daemons, once every run has ended.
	inspect func(*user)
	// wanted is what must have happened for a clean report to mean anything.
	wanted []string
	// mutants break its promise.
	mutants []mutant
}

func features() []feature {
	return []feature{undoing(), steering(), concurrency(), intervals(), triggers(), artifacts(), cache(), secrets(), alerts(), deploys(), labels(), bursts()}
}

// quick and shaky are the habits of most jobs.
var quick, shaky = model.Habits{Millis: 30}, model.Habits{Millis: 80, Fail: 30}

// note adds to the evidence, from any goroutine.
func (w *world) note(add func(*check.Evidence)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	add(&w.evidence)
}
