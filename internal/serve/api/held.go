package api

import (
	"net/http"
	"sync"
)

// maxOpen bounds the streams and waits of one token.
const maxOpen = 10_000

// holding is a kind of request that stays open.
type holding int

const (
	aStream holding = iota
	aWait
)

// openCounts counts what each token holds open.
type openCounts struct {
	mu     sync.Mutex
	free   int
	byName map[string][2]int
}

// take counts one more, or refuses it. A token's streams may have four fifths of the
// room that all else leaves, and so may its waits, so neither shuts anyone out.
func (o *openCounts) take(name string, kind holding) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := o.byName[name]
	switch {
	case held[aStream]+held[aWait] >= maxOpen:
		return problem(http.StatusTooManyRequests, "the token %q has reached the limit of %d open streams and waits", name, maxOpen)
	case held[kind] >= 4*o.free:
		return problem(http.StatusTooManyRequests, "the daemon has no room for more open streams and waits of the token %q, which has %d; "+
			"close some, or raise the daemon's limit on open files", name, held[aStream]+held[aWait])
	}
	held[kind]++
	o.byName[name], o.free = held, o.free-1
	return nil
}

func (o *openCounts) release(name string, kind holding) {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := o.byName[name]
	held[kind]--
	o.byName[name], o.free = held, o.free+1
}
