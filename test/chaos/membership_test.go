//go:build linux

package chaos

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/test/internal/rig"
)

// What happens to a cluster beside the faults of a single node.
const (
	join            = "a node joins"
	leaveByDrain    = "a node leaves by SIGTERM"
	leaveByKill     = "a node leaves by kill -9"
	pauseAfterJoin  = "SIGSTOP just after a join"
	pauseAfterLeave = "SIGSTOP just after a leave"
	favour          = "all starts go to one node"
)

const (
	fewestNodes, mostNodes = 2, 4
	killsPerResize         = 3
	// Starts go to one node for this many kills, and then to all for twice as many.
	killsPerFavour = 3
)

// workersOfNodes is taken in turn. A node with few has to leave its runs' jobs to others.
var workersOfNodes = []int{24, 3, 24, 24, 2}

func (w *world) resizes() int { return w.dealt[join] + w.dealt[leaveByDrain] + w.dealt[leaveByKill] }

// resize takes the number of nodes a step on its way up to the most, or down to
// the fewest. Runs then change hands, so it often freezes a node as well.
func (w *world) resize(dice *rand.Rand) {
	if n := len(w.daemons()); n == mostNodes || n == fewestNodes {
		w.shrinking = n == mostNodes
	}
	kind := map[bool]string{false: pauseAfterJoin, true: pauseAfterLeave}[w.shrinking]
	freeze := func() {}
	if w.dealt[kind] == 0 || dice.IntN(3) == 0 {
		w.awaitAllNodes()
		freeze = func() {
			w.wait(time.Duration(dice.IntN(pick(dice, 20, 200, 1000))) * time.Millisecond)
			w.pause(kind, pick(dice, w.daemons()...), dice)
		}
	}
	if w.shrinking {
		w.shrink(dice, freeze)
	} else {
		w.grow(freeze)
	}
}

func (w *world) grow(then func()) {
	w.dealt[join]++
	d := w.serve()
	w.setDaemons(append(w.daemons(), d))
	w.waitUntil("a new node to listen", func() bool { return d.URL() != "" || d.Exited() })
	then()
}

func (w *world) shrink(dice *rand.Rand, meanwhile func()) {
	d := pick(dice, slices.DeleteFunc(w.daemons(), func(d *rig.Daemon) bool { return d == w.sleeper })...)
	kind, signal := leaveByKill, syscall.SIGKILL
	if w.dealt[leaveByDrain] <= w.dealt[leaveByKill] {
		kind, signal = leaveByDrain, syscall.SIGTERM
		w.waitUntil("a node to listen", func() bool { return d.URL() != "" || d.Exited() })
	}
	w.dealt[kind]++
	w.setDaemons(slices.DeleteFunc(w.daemons(), func(other *rig.Daemon) bool { return other == d }))
	w.end(d, func() {
		d.Signal(signal)
		meanwhile()
		w.waitUntil("a node to leave", d.Exited)
	})
}

// steerStarts sends all starts to one node for a third of the time.
func (w *world) steerStarts(dice *rand.Rand) {
	switch {
	case w.dealt[kill]/killsPerFavour%3 != 1:
		w.favourite.Store(nil)
	case !slices.Contains(w.daemons(), w.favourite.Load()):
		w.dealt[favour]++
		w.favourite.Store(pick(dice, w.daemons()...))
	}
}

// entrance returns the node for a request.
func (w *world) entrance(dice *rand.Rand, isStart bool) *rig.Daemon {
	if d := w.favourite.Load(); isStart && d != nil && !d.Exited() {
		return d
	}
	return pick(dice, w.daemons()...)
}
