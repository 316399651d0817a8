package job

import (
	"cmp"
	"slices"
)

// Undoing is the part that each job plays in a graph where some jobs undo others.
type Undoing struct {
	// Jobs lists those that undo others.
	Jobs []int
	// Undone is true of the jobs that they undo.
	Undone []bool
	// Afterwards is true of those that undo others, and of all below them.
	Afterwards []bool
}

// indexUndoing needs the graph's Order.
func (g *Graph) indexUndoing(c *checker) {
	if !slices.ContainsFunc(g.Order, func(i int) bool { return len(g.Jobs[i].Undoes) > 0 }) {
		return
	}
	u := &Undoing{Undone: make([]bool, len(g.Jobs)), Afterwards: make([]bool, len(g.Jobs))}
	for _, i := range g.Order {
		j := &g.Jobs[i]
		u.Afterwards[i] = len(j.Undoes) > 0 || slices.ContainsFunc(g.Up[i], func(up int) bool { return u.Afterwards[up] })
		if len(j.Undoes) > 0 {
			u.Jobs = append(u.Jobs, i)
		}
		for _, name := range j.Undoes {
			if undone, exists := g.index[name]; exists {
				u.Undone[undone] = true
				c.refuse(u.Afterwards[undone], j.Name, "undoes", "it cannot undo %q, which undoes others or comes after a job that does", name)
			}
		}
	}
	g.Undoing = u
}

// PrecedesUndoing reports whether job i must have ended before anything is undone.
func (g *Graph) PrecedesUndoing(i int) bool {
	return !g.Undoing.Afterwards[i] && (g.Jobs[i].When != Always || g.Undoing.Undone[i])
}

// UndoOrder returns the jobs that undo others, those of the latest work first.
// One that another needs goes before that one all the same. EndedAt gives the time
// at which a job ended, in any unit, or zero if it never ran.
func (g *Graph) UndoOrder(endedAt func(job int) int64) []int {
	// A job counts as later than those above it, whatever the clocks said.
	late := make([]int64, len(g.Jobs))
	work := make([]int64, len(g.Jobs))
	for _, i := range g.Order {
		if g.Undoing.Afterwards[i] {
			continue
		}
		late[i] = endedAt(i)
		for _, up := range g.Up[i] {
			late[i] = max(late[i], late[up]+1)
		}
	}
	for _, i := range slices.Backward(g.Order) {
		for _, name := range g.Jobs[i].Undoes {
			if undone := g.index[name]; endedAt(undone) != 0 {
				work[i] = max(work[i], late[undone])
			}
		}
		for _, up := range g.Up[i] {
			work[up] = max(work[up], work[i])
		}
	}
	order := slices.Clone(g.Undoing.Jobs)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(work[b], work[a]) })
	return order
}
