// Command host is the least program that builds and loads plugins. The tests
// build it in a copy of the module, with the proxy that serves example.test.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	native "example.test/Native"

	"github.com/workflowd/workflowd/internal/process/plugins"
	"github.com/workflowd/workflowd/registry"
)

func main() {
	plugins.ServeTrial()
	// Plugins share this module with the host, and can see this setting if they do.
	native.Owner = "host"
	if err := run(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3) // A crash gives 2.
	}
}

func run(ctx context.Context, command string, args []string) error {
	switch command {
	case "new":
		return plugins.New(args[0])
	case "build":
		return plugins.Build(ctx, args[0], args[1], os.Stderr)
	case "check":
		report, err := plugins.Check(ctx, args[0])
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	r := registry.New()
	if _, err := plugins.Load(ctx, r, args); err != nil {
		return err
	}
	fmt.Println("loaded", r.JobTypes())
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	if probe := r.Job("probe"); probe != nil {
		output, err := probe(ctx)
		fmt.Println("probe", string(output))
		return err
	}
	return nil
}
