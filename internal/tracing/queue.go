package tracing

import (
	"sync"

	"github.com/workflowd/workflowd/internal/basic/bell"
)

const (
	batchSpans = 512
	// queueBytes bounds what waits for a collector that is slow or away.
	queueBytes = 32 << 20
)

// queue has the spans that the collector has yet to take. One goroutine takes them out.
type queue struct {
	// news rings if there may be spans to send.
	news bell.Bell

	mu            sync.Mutex
	spans         []Span
	size, dropped int
}

func (q *queue) add(s Span) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size+s.size() > queueBytes {
		q.dropped++
		return
	}
	q.spans, q.size = append(q.spans, s), q.size+s.size()
	q.news.Ring()
}

// first returns the next batch, which stays in the queue.
func (q *queue) first() []Span {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.spans[:min(len(q.spans), batchSpans)]
}

// remove takes out what first returned, of which the collector has refused some.
func (q *queue) remove(batch []Span, lost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range batch {
		q.size -= batch[i].size()
	}
	if q.spans = q.spans[len(batch):]; len(q.spans) == 0 {
		q.spans = nil
	}
	q.dropped += lost
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.spans)
}

// takeDropped counts the spans that were lost since it was last called.
func (q *queue) takeDropped() (dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	dropped, q.dropped = q.dropped, 0
	return dropped
}
