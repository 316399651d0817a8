package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/workflowd/workflowd/job"
)

type features [2]float64

type point struct {
	x     features
	label bool
}

// Dataset says how to get the prepared points. An output is stored with its
// result, so a job passes on where bulky data is, and not the data.
type Dataset struct {
	Params
	// Scale gives the training points' features a mean square of one.
	Scale float64 `json:"scale"`
}

func prepare(_ context.Context, p Params) (Dataset, error) {
	if p.Rows < 100 || p.Rows > 100_000 {
		return Dataset{}, job.Permanent(fmt.Errorf("rows is %d, and must be from 100 to 100000", p.Rows))
	}
	training, _, _ := Dataset{Params: p, Scale: 1}.load()
	var squares float64
	for _, p := range training {
		squares += distance(p.x, features{})
	}
	scale := math.Sqrt(2 * float64(len(training)) / squares)
	return Dataset{Params: p, Scale: math.Round(scale*1e4) / 1e4}, nil
}

// load draws two noisy spirals that wind round each other, one for each label,
// and splits the points 60:20:20.
func (d Dataset) load() (training, validation, test []point) {
	random := rand.New(rand.NewPCG(d.Seed, 0))
	points := make([]point, d.Rows)
	for i := range points {
		p, turn := &points[i], 3*math.Pi*math.Sqrt(random.Float64())
		p.label = i%2 == 0
		for axis, along := range (features{math.Cos(turn), math.Sin(turn)}) {
			p.x[axis] = d.Scale * (sign(p.label)*turn*along + 0.75*random.NormFloat64())
		}
	}
	fifth := d.Rows / 5
	return points[2*fifth:], points[:fifth], points[fifth : 2*fifth]
}

func sign(label bool) float64 {
	if label {
		return 1
	}
	return -1
}

// distance is the square of the distance between two points.
func distance(a, b features) float64 { return (a[0]-b[0])*(a[0]-b[0]) + (a[1]-b[1])*(a[1]-b[1]) }
