package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/test/chaos/model"
)

// mutate puts a mutant's bug between the engine and a job's body. The body still
// writes down truly what it sees.
func (w *witness) mutate(mutant model.Mutant, body job.Func) job.Func {
	switch mutant {
	case model.KeyChanges:
		return changeKeys(body)
	case model.StartsEarly:
		return startEarly(body)
	case model.NotFenced:
		return w.storeStaleResults(body)
	case model.PoolsOfItsOwn:
		return poolLocally(body)
	}
	return body
}

// disguised is an attempt that says it is another.
type disguised struct {
	job.Attempt
	info job.Info
}

func (d disguised) Info() job.Info { return d.info }

func changeKeys(body job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		attempt, err := job.FromContext(ctx)
		if err != nil {
			return nil, err
		}
		info := attempt.Info()
		info.IdempotencyKey += fmt.Sprint("-", info.Attempt)
		return body(job.NewContext(ctx, disguised{attempt, info}))
	}
}

// successor is an attempt whose one input comes straight from the job above it.
type successor struct {
	disguised
	input job.Result
}

func (s successor) Needs() []string { return []string{s.input.Job} }

func (s successor) Upstream(context.Context, string) (job.Result, error) { return s.input, nil }

// startEarly runs the second step as soon as the first has an output. When the
// engine gets round to that step, it is given the outcome.
func startEarly(body job.Func) job.Func {
	type outcome struct {
		output json.RawMessage
		err    error
	}
	var outcomes sync.Map
	return func(ctx context.Context) (json.RawMessage, error) {
		attempt, err := job.FromContext(ctx)
		if err != nil {
			return nil, err
		}
		info := attempt.Info()
		if info.Job == model.SecondStep {
			if early, ran := outcomes.LoadAndDelete(info.RunID); ran {
				return early.(outcome).output, early.(outcome).err
			}
		}
		output, err := body(ctx)
		if err == nil && info.Job == model.FirstStep && info.Attempt == 1 {
			info.Job, info.IdempotencyKey = model.SecondStep, info.IdempotencyKey+"-next"
			next := successor{disguised{attempt, info}, job.Result{Job: model.FirstStep, Output: output}}
			var early outcome
			early.output, early.err = body(job.NewContext(ctx, next))
			outcomes.Store(info.RunID, early)
		}
		return output, err
	}
}

// storeStaleResults has an attempt that was given up while its node was frozen
// write its output over that of the attempt which took its place.
func (w *witness) storeStaleResults(body job.Func) job.Func {
	const frozenFor, tries = time.Second, 100
	overwrite := func(info job.Info, output json.RawMessage) {
		for range tries {
			// The next try makes up for one that fails.
			_, _ = w.db.Exec(`UPDATE results SET output = $1 WHERE run_id = $2 AND job = $3 AND status = 'succeeded' AND output <> $1
				AND EXISTS (SELECT 1 FROM attempts WHERE run_id = $2 AND job = $3 AND attempt = $4 AND status = 'interrupted')`,
				string(output), info.RunID, info.Job, info.Attempt)
			time.Sleep(dawdle)
		}
	}
	return func(ctx context.Context) (json.RawMessage, error) {
		began := time.Now()
		output, err := body(ctx)
		if err == nil && time.Since(began) > frozenFor {
			go overwrite(job.InfoFrom(ctx), output)
		}
		return output, err
	}
}

// poolLocally keeps the pool's limit, but among this process's jobs alone.
func poolLocally(body job.Func) job.Func {
	slots := make(chan struct{}, model.PoolSlots)
	return func(ctx context.Context) (json.RawMessage, error) {
		pool, err := poolOf(job.InfoFrom(ctx))
		if err != nil {
			return nil, err
		}
		if pool != "" {
			slots <- struct{}{}
			defer func() { <-slots }()
		}
		return body(ctx)
	}
}

func poolOf(info job.Info) (string, error) {
	text, err := os.ReadFile(filepath.Join(os.Getenv(model.DirVariable), "workflows", info.Workflow+".json"))
	if err != nil {
		return "", err
	}
	var file struct {
		Jobs map[string]struct{ Pool string }
	}
	err = json.Unmarshal(text, &file)
	name, _, _ := strings.Cut(info.Job, "[")
	return file.Jobs[name].Pool, err
}
