package retrain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/workflowd/workflowd/job"
)

// Release is the params of the workflow deploy. As a child it gets Params from
// its parent's params, and Best from the parent's job of that name.
type Release struct {
	Params
	Best Model `json:"best" param:"required"`
}

func deployment() *job.Workflow {
	w := job.NewWorkflow("deploy", Release{Params: defaults})
	job.Then(w, "install", w.Input(), install, job.Exclusive())
	job.Then(w, "verify", w.Input(), verify, job.Needs("install"))
	return w.Workflow
}

func install(_ context.Context, r Release) (job.None, error) {
	return job.None{}, writeLive(r.Dir, &r.Best)
}

// verify returns the live model's error on recent data.
func verify(_ context.Context, r Release) (float64, error) {
	live, err := readLive(r.Dir)
	if err != nil {
		return 0, err
	}
	if live == nil || !slices.Equal(live.Weights, r.Best.Weights) {
		return 0, job.Permanent(errors.New("another model has gone live since this one was installed"))
	}
	miss := live.errorOn(sample(r.Bend, recent))
	if miss > r.MaxError {
		return 0, job.Permanent(fmt.Errorf("the new model's error is %.3f, over the limit of %v", miss, r.MaxError))
	}
	return miss, nil
}

func livePath(dir string) string { return filepath.Join(dir, "live.json") }

// readLive returns the live model, or nil if there is none.
func readLive(dir string) (live *Model, err error) {
	text, err := os.ReadFile(livePath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &live)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the live model in %s: %w", dir, err)
	}
	return live, nil
}

// writeLive replaces the live model in one step. Nil removes it.
func writeLive(dir string, m *Model) error {
	if m == nil {
		return os.RemoveAll(livePath(dir))
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	next := livePath(dir) + ".next"
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(next, text, 0o600)); err != nil {
		return err
	}
	return os.Rename(next, livePath(dir))
}
