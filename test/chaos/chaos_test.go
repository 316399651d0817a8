//go:build linux

package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/test/chaos/check"
	"github.com/workflowd/workflowd/test/internal/rig"
)

var (
	full       = flag.Bool("full", false, "run the full form: every feature, fault and mutant, with two rounds of 100 kills on each set-up")
	seedFlag   = flag.Uint64("seed", 0, "the seed (default: 1, or with -full a random one)")
	killsFlag  = flag.Int("kills", 0, "the least number of kills in each round")
	roundsFlag = flag.Int("rounds", 0, "the number of rounds on each set-up, each with the next seed and a new database")
	keep       = flag.String("keep", "", "a folder for the evidence of a round that breaks a promise")
)

const chaosd = "./test/chaos/chaosd"

// overlap runs the short form's tests side by side, since they mostly wait.
func overlap(t *testing.T) {
	if !*full {
		t.Parallel()
	}
}

func chooseSeed(t *testing.T) uint64 {
	seed := uint64(1)
	if *full {
		seed = 1 + rand.Uint64N(1e9)
	}
	seed = cmp.Or(*seedFlag, seed)
	t.Logf("-seed %d", seed)
	return seed
}

// wanted is what must have happened for a clean report to mean anything.
var wanted = []string{
	"interruptions", "timeouts", "items", "child runs", "scheduled runs", "signals received", "cancels acknowledged",
	"listeners' calls", "retries of runs", "results kept by a retry", "calls that ended in: snooze",
	"calls that ended in: crash", check.DaemonCrashes, "rejections received", "jobs that succeeded with failed items",
	"results: succeeded", "results: failed", "results: skipped", "results: upstream_failed", "results: cancelled",
}

// wantedOfCluster is what must have happened besides, with several nodes.
func wantedOfCluster() []string {
	events := []string{check.CallsAway, check.Handovers}
	for _, fault := range []string{pause, silence, restart, join, leaveByDrain, leaveByKill, pauseAfterJoin, pauseAfterLeave, favour} {
		events = append(events, "faults: "+fault)
	}
	return events
}

// wants returns all that must have happened in a scenario.
func (s scenario) wants() []string {
	events := slices.Clone(wanted)
	if s.cluster {
		events = append(events, wantedOfCluster()...)
	}
	_, _, used := s.catalogue()
	for _, f := range used {
		events = append(events, f.wanted...)
	}
	for fault, due := range map[string]bool{promotion: s.withStandby, fullDisk: s.smallDisk, upgrade: s.older != ""} {
		if due {
			events = append(events, "faults: "+fault)
		}
	}
	return events
}

func TestPromisesHold(t *testing.T) {
	overlap(t)
	seed, binary := chooseSeed(t), rig.Build(t, chaosd)
	single := scenario{binary: binary, kills: 15, starts: 80, withSaboteur: true}
	cluster := scenario{binary: binary, kills: 10, starts: 80, withSaboteur: true, cluster: true, pauseEvery: 8, distance: 2 * time.Millisecond}
	var older string
	rounds := 1
	if *full {
		single.kills, cluster.kills, cluster.starts, cluster.withStandby = 100, 100, 500, true
		older, rounds = buildOlder(t), 2
	}
	var keys sync.Map
	for _, s := range []scenario{cluster, single} {
		s.kills, s.older, s.withFeatures = cmp.Or(*killsFlag, s.kills), older, *full
		t.Run(map[bool]string{false: "sqlite", true: "cluster"}[s.cluster], func(t *testing.T) {
			overlap(t)
			// Some events are too rare to ask of every round.
			seen := map[string]int{}
			for round := range cmp.Or(*roundsFlag, rounds) {
				// A sync takes no time on the small disk, so few kills land in one there.
				s.seed = seed + uint64(round)
				s.smallDisk = s.seed%2 == 0 && mayMount()
				t.Run(fmt.Sprint("seed ", s.seed), func(t *testing.T) { holds(t, s, &keys, seen) })
			}
			for event, times := range seen {
				if times == 0 {
					t.Errorf("the test proves too little: it saw no %q", event)
				}
			}
		})
	}
}

// holds plays a scenario. Keys has the idempotency keys of those before, and seen their counts of the wanted events.
func holds(t *testing.T, s scenario, keys *sync.Map, seen map[string]int) {
	report := play(t, s)
	t.Log(describe(report.Seen))
	for promise, ways := range report.Broken {
		t.Errorf("broken %d times: %s\n%s", len(ways), promise, strings.Join(ways[:min(len(ways), 5)], "\n"))
	}
	if report.Seen["faults: "+kill] < s.kills || report.Seen["runs that users started"] < s.starts {
		t.Errorf("no start was acknowledged for %v, so the test ended early", stall)
	}
	for _, event := range s.wants() {
		seen[event] += report.Seen[event]
	}
	for key, owner := range report.Keys {
		if other, taken := keys.LoadOrStore(key, owner); taken {
			t.Errorf("broken: %s: %s has the key of %s in another database", check.StableKey, owner, other)
		}
	}
}

func describe(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "\n%7d %s", counts[name], name)
	}
	return text.String()
}
