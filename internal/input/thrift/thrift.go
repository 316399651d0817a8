// Package thrift keeps the garbage of reading a large file from doubling its cost.
package thrift

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// room is how far the process may grow before the collector hurries.
const room = 330_000_000

var (
	mu sync.Mutex
	// users counts the calls under way, and usual is the limit from before the first.
	users int
	usual int64
)

// Begin lowers the runtime's soft memory limit until end is called. That costs
// small files nothing, since they never come near it. Calls may overlap.
func Begin() (end func()) {
	mu.Lock()
	defer mu.Unlock()
	before := inUse()
	if users++; users == 1 {
		usual = debug.SetMemoryLimit(-1)
		debug.SetMemoryLimit(min(usual, before+room))
	}
	return func() {
		// What comes next allocates faster than the collector would find this garbage.
		if inUse() > before+room/2 {
			debug.FreeOSMemory()
		}
		mu.Lock()
		defer mu.Unlock()
		if users--; users == 0 {
			debug.SetMemoryLimit(usual)
		}
	}
}

// inUse is what the runtime compares with its limit.
func inUse() int64 {
	use := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(use)
	return int64(use[0].Value.Uint64() - use[1].Value.Uint64())
}
