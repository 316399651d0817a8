package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/job"
)

// attempt stands in for the scheduler.
type attempt struct {
	job.Attempt
	info    job.Info
	data    job.Values
	item    json.RawMessage
	needs   []string
	outputs job.Values
	// sink, if set, takes the place of log.
	sink io.Writer

	mu  sync.Mutex
	log bytes.Buffer
}

func (a *attempt) Info() job.Info        { return a.info }
func (a *attempt) Data() job.Values      { return a.data }
func (a *attempt) Item() json.RawMessage { return a.item }
func (a *attempt) Needs() []string       { return a.needs }
func (a *attempt) Log() io.Writer        { return a }

func (a *attempt) Upstream(_ context.Context, name string) (job.Result, error) {
	return job.Result{Job: name, Output: a.outputs[name]}, nil
}

func (a *attempt) Write(p []byte) (int, error) {
	if a.sink != nil {
		return a.sink.Write(p)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.Write(p)
}

func (a *attempt) logged() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.String()
}

func (a *attempt) run(ctx context.Context, r *Runner, c job.Command) (json.RawMessage, error) {
	return r.Job(&c)(job.NewContext(ctx, a))
}

// printed runs a command that must succeed, and returns its log.
func (a *attempt) printed(t *testing.T, r *Runner, c job.Command) string {
	t.Helper()
	if _, err := a.run(t.Context(), r, c); err != nil {
		t.Fatal(err)
	}
	return a.logged()
}

func newRunner(t testing.TB, secrets ...string) *Runner {
	r := NewRunner(secrets...)
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func writeProgram(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}

func wantPermanent(t *testing.T, err error, part string) {
	t.Helper()
	wantError(t, err, part)
	if retry, ok := errors.AsType[*job.RetryError](err); !ok || !retry.Never {
		t.Errorf("%v is not permanent", err)
	}
}

// eventually waits for something that another process does and gives no signal of.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
