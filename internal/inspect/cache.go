package inspect

import (
	"context"
	"sync"
)

// cache keeps values up to a total weight, and makes room by dropping some at
// random. Graphs differ in size too much to be bounded by their number.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]cached[V]
	weight  int
	// making has a channel for each key that is claimed, which is closed when it no longer is.
	making map[K]chan struct{}
}

type cached[V any] struct {
	value  V
	weight int
}

// cacheWeight is in jobs and edges. A cache is allowed one value that is heavier.
const cacheWeight = 500_000

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[key]
	return entry.value, found
}

// claim waits until no other caller is making the value of a key, so that many who
// miss it at once do not each make their own. Look again before making it.
func (c *cache[K, V]) claim(ctx context.Context, key K) (release func(), err error) {
	for {
		c.mu.Lock()
		other, taken := c.making[key]
		if !taken {
			break
		}
		c.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer c.mu.Unlock()
	if c.making == nil {
		c.making = map[K]chan struct{}{}
	}
	c.making[key] = make(chan struct{})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.making[key])
		delete(c.making, key)
	}, nil
}

func (c *cache[K, V]) put(key K, value V, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]cached[V]{}
	}
	const overhead = 10
	weight += overhead
	c.weight += weight - c.entries[key].weight
	delete(c.entries, key)
	for other, entry := range c.entries {
		if c.weight <= cacheWeight {
			break
		}
		c.weight -= entry.weight
		delete(c.entries, other)
	}
	c.entries[key] = cached[V]{value, weight}
}
