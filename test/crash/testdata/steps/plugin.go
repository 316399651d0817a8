// Package steps is the plugin of the crash tests.
package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

// Register adds a job type that notes each call in the file $CALLS. The first
// attempt of a job named "long" never ends by itself.
func Register(r *registry.Registry) error {
	return r.AddJob("steps.note", func(ctx context.Context) (json.RawMessage, error) {
		info := job.InfoFrom(ctx)
		calls, err := os.OpenFile(os.Getenv("CALLS"), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, err
		}
		defer calls.Close()
		if _, err := fmt.Fprintf(calls, "%s/%d %s\n", info.Job, info.Attempt, info.IdempotencyKey); err != nil {
			return nil, err
		}
		if info.Job == "long" && info.Attempt == 1 {
			<-ctx.Done()
		}
		return nil, ctx.Err()
	})
}
