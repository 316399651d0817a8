package registry_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

func Example() {
	type Greeting struct{ Name string }
	// A plugin exports this function as Register.
	register := func(r *registry.Registry) error {
		return r.AddJob("greet", job.Typed(func(_ context.Context, g Greeting) (string, error) {
			return "Hello, " + g.Name, nil
		}))
	}

	r := registry.New()
	if err := register(r); err != nil {
		panic(err)
	}
	fmt.Println(r.JobTypes())
	// Output: [greet noop]
}

func ExampleRegistry_Use() {
	announce := func(name string) job.Middleware {
		return func(next job.Func) job.Func {
			return func(ctx context.Context) (json.RawMessage, error) {
				fmt.Println("entering", name)
				defer fmt.Println("leaving", name)
				return next(ctx)
			}
		}
	}
	r := registry.New()
	r.Use(announce("outer"), announce("inner"))
	if _, err := r.Wrap(r.Job(job.Noop))(context.Background()); err != nil {
		panic(err)
	}
	// Output:
	// entering outer
	// entering inner
	// leaving inner
	// leaving outer
}
