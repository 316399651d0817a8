package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"plugin"
	"runtime"
	"strings"
	"time"

	"github.com/workflowd/workflowd/registry"
)

const (
	entryPoint = "func Register(r *registry.Registry) error"

	timeoutVariable = "WORKFLOWD_PLUGIN_TIMEOUT"
	defaultTimeout  = 15 * time.Second
)

// The steps in which a plugin's code runs.
const (
	stepInit     = "init"
	stepRegister = "Register"
)

// stepTimeout is how long a plugin may take over each step.
func stepTimeout() (time.Duration, error) {
	text := os.Getenv(timeoutVariable)
	if text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("%s is %q; set it to a duration such as 2m", timeoutVariable, text)
	}
	return timeout, nil
}

// opener loads plugins into this process.
type opener struct {
	registry *registry.Registry
	timeout  time.Duration
	// starting is told of each step before it begins.
	starting func(step string)
}

func (o opener) open(ctx context.Context, path string) error {
	var p *plugin.Plugin
	if err := o.contain(ctx, stepInit, func() (err error) {
		p, err = plugin.Open(path)
		return err
	}); err != nil {
		return err
	}
	symbol, err := p.Lookup("Register")
	if err != nil {
		return fmt.Errorf("it has no entry point; add %q to its package and rebuild it", entryPoint)
	}
	var register func(*registry.Registry) error
	switch symbol := symbol.(type) {
	case func(*registry.Registry) error:
		register = symbol
	case *func(*registry.Registry) error:
		register = *symbol
	default:
		return fmt.Errorf("its Register is a %s; declare it as %q and rebuild it", strings.TrimPrefix(fmt.Sprintf("%T", symbol), "*"), entryPoint)
	}
	return o.contain(ctx, stepRegister, func() error {
		if err := register(o.registry); err != nil {
			return fmt.Errorf("its Register failed: %w", err)
		}
		return nil
	})
}

// contain turns a panic or a hang in a step into an error. A step that hangs is
// left running, since Go cannot stop it.
func (o opener) contain(ctx context.Context, step string, run func() error) error {
	o.starting(step)
	done := make(chan error, 1)
	go func() {
		err := errors.New("its " + step + " called runtime.Goexit; let it return instead")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("its %s panicked at %s: %v; fix that and rebuild it", step, panicSite(), value)
			}
			done <- err
		}()
		err = run()
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(o.timeout):
		return hangError(step, o.timeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func hangError(step string, timeout time.Duration) error {
	return fmt.Errorf("its %s did not return within %s; move slow work into a job, or allow longer in %s", step, timeout, timeoutVariable)
}

// panicSite is the innermost place outside the runtime, when called
// from the deferred function that recovers.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
