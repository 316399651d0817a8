package job_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

// attempt stands in for the scheduler.
type attempt struct {
	info     job.Info
	data     job.Values
	item     json.RawMessage
	upstream []job.Result
	items    []job.Result
	log      bytes.Buffer
}

func (a *attempt) Info() job.Info                                      { return a.info }
func (a *attempt) Data() job.Values                                    { return a.data }
func (a *attempt) Item() json.RawMessage                               { return a.item }
func (a *attempt) Log() io.Writer                                      { return &a.log }
func (a *attempt) Items(context.Context, string) ([]job.Result, error) { return a.items, nil }

func (a *attempt) Needs() (names []string) {
	for _, result := range a.upstream {
		names = append(names, result.Job)
	}
	return names
}

func (a *attempt) Upstream(_ context.Context, name string) (job.Result, error) {
	if i := slices.Index(a.Needs(), name); i >= 0 {
		return a.upstream[i], nil
	}
	return job.Result{}, fmt.Errorf("%q is not upstream", name)
}

func (a *attempt) call(fn job.Func) (string, error) {
	output, err := fn(job.NewContext(context.Background(), a))
	return string(output), err
}

func succeeded(name, output string) job.Result {
	return job.Result{Job: name, Status: job.Succeeded, Output: []byte(output)}
}

func values(object string) (v job.Values) {
	if err := json.Unmarshal([]byte(object), &v); err != nil {
		panic(err)
	}
	return v
}

func nothing(context.Context) (json.RawMessage, error) { return nil, nil }

func graphOf(needs map[string][]string) *job.Workflow {
	return job.FromMap("w", needs, func(string) job.Func { return nothing })
}

func compile(t *testing.T, w *job.Workflow) *job.Graph {
	t.Helper()
	g, err := job.Compile(w)
	if err != nil {
		t.Fatal(err)
	}
	return g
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
