package inspect

import "sync"

// cache keeps values up to a total weight, and makes room by dropping some at
// random. Graphs differ in size too much to be bounded by their number.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]cached[V]
	weight  int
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
