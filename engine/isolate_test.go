package engine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/testdb"
	"github.com/workflowd/workflowd/job"
)

func TestAProgramThatCannotIsolateSaysSo(t *testing.T) {
	w := flow("w", step("a", func(context.Context) (json.RawMessage, error) { return json.Marshal(os.Getpid()) }, job.Isolate()))
	err := openRig(t, on(testdb.SQLite(t))).AddWorkflow(w)
	contains(t, fmt.Sprint(err), `job "a": isolate needs a program that can be started again for one job: call engine.ServeIsolated`)

	r := startRig(t, engine.Options{DB: testdb.SQLite(t), InProcess: true}, w)
	id := r.start("w")
	r.finish(id, job.Succeeded, "a=succeeded")
	equal(t, "the job's process", string(r.results(id)["a"].Output), fmt.Sprint(os.Getpid()))
}
