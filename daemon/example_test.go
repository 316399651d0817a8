package daemon_test

import (
	"context"
	"encoding/json"

	"github.com/workflowd/workflowd/daemon"
	"github.com/workflowd/workflowd/registry"
)

// This is the whole of a daemon whose workflow files can say "uses: greet".
func ExampleMain() {
	daemon.Main(func(r *registry.Registry) error {
		return r.AddJob("greet", func(context.Context) (json.RawMessage, error) { return json.Marshal("hello") })
	})
}
