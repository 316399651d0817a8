// This plugin trains four classifiers side by side, chooses the best, and tests
// it on data that had no part in the choice.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/registry"
)

// Params are the params of a run.
type Params struct {
	Rows int    `json:"rows"`
	Seed uint64 `json:"seed"`
}

// Score is the share of unseen points that a model labels correctly.
type Score struct {
	Model    string  `json:"model"`
	Accuracy float64 `json:"accuracy"`
}

// Register adds the workflow ml, and ml-failing, in which the network is given a
// learning rate that makes it diverge.
func Register(r *registry.Registry) error {
	return errors.Join(
		r.AddWorkflow(pipeline("ml", modelsWith(0.01))),
		r.AddWorkflow(pipeline("ml-failing", modelsWith(5))),
	)
}

func pipeline(name string, models models) *job.Workflow {
	w := job.NewWorkflow(name, Params{Rows: 10_000, Seed: 1})
	data := job.Then(w, "prepare", w.Input(), prepare)
	var scores []job.Ref[Score]
	for _, m := range models {
		scores = append(scores, job.Then(w, "train-"+m.name, data, m.train))
	}
	best := job.Gather(w, "choose", scores, choose)
	job.Join(w, "evaluate", data, best, models.evaluate)
	return w.Workflow
}

// A classifier labels a point true or false.
type classifier func(x features) bool

type model struct {
	name string
	fit  func(ctx context.Context, training []point) (classifier, error)
}

type models []model

func modelsWith(learningRate float64) models {
	return models{
		{"logistic", fitLogistic},
		{"neighbours", fitNeighbours},
		{"tree", fitTree},
		{"network", func(ctx context.Context, training []point) (classifier, error) {
			return fitNetwork(ctx, training, learningRate)
		}},
	}
}

func (m model) train(ctx context.Context, data Dataset) (Score, error) {
	training, validation, _ := data.load()
	return m.score(ctx, training, validation)
}

func choose(ctx context.Context, scores []Score) (Score, error) {
	slices.SortStableFunc(scores, func(a, b Score) int { return cmp.Compare(b.Accuracy, a.Accuracy) })
	for i, s := range scores {
		job.Logger(ctx).Info("ranked", "place", i+1, "model", s.Model, "accuracy", s.Accuracy)
	}
	return scores[0], nil
}

// evaluate fits the winner again, now on the validation points too.
func (all models) evaluate(ctx context.Context, data Dataset, best Score) (Score, error) {
	training, validation, test := data.load()
	for _, m := range all {
		if m.name == best.Model {
			return m.score(ctx, slices.Concat(training, validation), test)
		}
	}
	return Score{}, job.Permanent(fmt.Errorf("there is no longer a model named %q", best.Model))
}

func (m model) score(ctx context.Context, training, unseen []point) (Score, error) {
	job.Logger(ctx).Info("fitting", "model", m.name, "points", len(training))
	classify, err := m.fit(ctx, training)
	if err != nil {
		return Score{}, err
	}
	right := 0
	for _, p := range unseen {
		if err := ctx.Err(); err != nil {
			return Score{}, err
		}
		if classify(p.x) == p.label {
			right++
		}
	}
	return Score{Model: m.name, Accuracy: float64(right) / float64(len(unseen))}, nil
}
