package retrain

import (
	"math"
	"math/rand/v2"
)

// Config is one way to fit a polynomial.
type Config struct {
	Degree int `json:"degree"`
	// Penalty pulls the weights towards zero.
	Penalty float64 `json:"penalty"`
}

// Model is a fitted polynomial.
type Model struct {
	Config
	// Weights go from the constant term up.
	Weights []float64 `json:"weights"`
	// Error is the root mean square error on the validation data.
	Error float64 `json:"error"`
}

type point struct{ x, y float64 }

// The seeds of the samples.
const (
	training = iota
	validation
	recent
)

// sample draws points from y = 1 + 2x - bend·x³, with noise of 0.1.
func sample(bend float64, seed uint64) []point {
	random := rand.New(rand.NewPCG(seed, 0))
	points := make([]point, 1000)
	for i := range points {
		x := 4*random.Float64() - 2
		points[i] = point{x, 1 + 2*x - bend*x*x*x + 0.1*random.NormFloat64()}
	}
	return points
}

// fit solves the normal equations of ridge regression. They are positive
// definite, so the elimination needs no pivoting.
func fit(c Config, points []point) Model {
	n := c.Degree + 1
	equations := make([][]float64, n)
	for i := range equations {
		equations[i] = make([]float64, n+1)
		equations[i][i] = c.Penalty
		for _, p := range points {
			for j := range n {
				equations[i][j] += math.Pow(p.x, float64(i+j))
			}
			equations[i][n] += p.y * math.Pow(p.x, float64(i))
		}
	}
	for i, pivot := range equations {
		for j, other := range equations {
			if factor := other[i] / pivot[i]; j != i {
				for k := range other {
					other[k] -= factor * pivot[k]
				}
			}
		}
	}
	m := Model{Config: c}
	for i, equation := range equations {
		m.Weights = append(m.Weights, equation[n]/equation[i])
	}
	return m
}

func (m *Model) errorOn(points []point) float64 {
	var squares float64
	for _, p := range points {
		miss := p.y
		for power, weight := range m.Weights {
			miss -= weight * math.Pow(p.x, float64(power))
		}
		squares += miss * miss
	}
	return math.Sqrt(squares / float64(len(points)))
}
