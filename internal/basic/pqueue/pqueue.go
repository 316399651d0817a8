// Package pqueue is a priority queue whose elements can be moved and removed.
package pqueue

import (
	"container/heap"
	"slices"
)

// Place is an element's position in a queue. Embed it in the element. The zero
// Place is in none.
type Place struct{ position int }

// Queued reports whether the element is in a queue.
func (p *Place) Queued() bool { return p.position > 0 }

func (p *Place) place() *Place { return p } //nolint:unused // It is called through Element.

// Element is a pointer to a struct that embeds [Place].
type Element[E any] interface {
	place() *Place
	// Before reports whether the element leaves the queue before another.
	Before(E) bool
}

// Queue holds elements, each in at most one queue. The zero Queue is empty.
type Queue[E Element[E]] struct{ elements elements[E] }

// Len counts the elements.
func (q *Queue[E]) Len() int { return len(q.elements) }

// All yields the elements, the first first and the rest in no order. The queue must not change meanwhile.
func (q *Queue[E]) All(yield func(E) bool) { slices.Values(q.elements)(yield) }

// First returns the element that comes before all others. The queue must have one.
func (q *Queue[E]) First() E { return q.elements[0] }

// Put adds e, or moves it to where it now belongs.
func (q *Queue[E]) Put(e E) {
	if p := e.place(); p.Queued() {
		heap.Fix(&q.elements, p.position-1)
	} else {
		heap.Push(&q.elements, e)
	}
}

// Remove takes e out, if it is in.
func (q *Queue[E]) Remove(e E) {
	if p := e.place(); p.Queued() {
		heap.Remove(&q.elements, p.position-1)
	}
}

type elements[E Element[E]] []E

func (s elements[E]) Len() int           { return len(s) }
func (s elements[E]) Less(i, j int) bool { return s[i].Before(s[j]) }

func (s elements[E]) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].place().position, s[j].place().position = i+1, j+1
}

func (s *elements[E]) Push(e any) {
	*s = append(*s, e.(E))
	e.(E).place().position = len(*s)
}

func (s *elements[E]) Pop() any {
	last := len(*s) - 1
	e := (*s)[last]
	clear((*s)[last:])
	*s = (*s)[:last]
	e.place().position = 0
	return e
}
