package pqueue_test

import (
	"math/rand/v2"
	"testing"

	"github.com/workflowd/workflowd/internal/basic/pqueue"
)

type element struct {
	pqueue.Place
	key int
}

func (e *element) Before(other *element) bool { return e.key < other.key }

func TestQueueAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q pqueue.Queue[*element]
	all, in := make([]element, 50), map[*element]bool{}
	for step := range 20_000 {
		switch e := &all[random.IntN(len(all))]; random.IntN(4) {
		case 0:
			q.Remove(e)
			delete(in, e)
		case 1:
			if q.Len() > 0 {
				delete(in, q.First())
				q.Remove(q.First())
			}
		default:
			e.key, in[e] = random.IntN(100), true
			q.Put(e)
		}
		if q.Len() != len(in) {
			t.Fatalf("step %d: the queue has %d elements, want %d", step, q.Len(), len(in))
		}
		for i := range all {
			switch e := &all[i]; {
			case e.Queued() != in[e]:
				t.Fatalf("step %d: Queued is %v for element %d", step, e.Queued(), i)
			case in[e] && e.Before(q.First()):
				t.Fatalf("step %d: %d is first, though %d is queued", step, q.First().key, e.key)
			}
		}
	}
}
