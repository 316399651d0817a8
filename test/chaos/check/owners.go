package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/workflowd/workflowd/test/chaos/model"
)

// What [Report.Seen] counts of runs' owners, as the jobs found them.
const (
	OwnedCalls    = "calls whose run had an owner"
	CallsAway     = "calls on a node other than their run's owner"
	Handovers     = "changes of a run's owner"
	CalmHandovers = "changes of a run's owner, from a healthy node"
)

// countOwners judges nothing: it shows whether the other checks were put to the test.
func (c *checker) countOwners(r *run) {
	calls := slices.Concat(slices.Collect(maps.Values(r.calls))...)
	calls = slices.DeleteFunc(calls, func(k *call) bool { return k.Owner == 0 || k.stale })
	slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.Nanos, b.Nanos) })
	for i, k := range calls {
		if c.Seen[OwnedCalls]++; k.Owner != k.Daemon {
			c.Seen[CallsAway]++
		}
		// A retry may give a run to any node.
		if i == 0 || calls[i-1].Owner == k.Owner || len(r.rounds) > 1 {
			continue
		}
		c.Seen[Handovers]++
		before := calls[i-1]
		if !slices.ContainsFunc(c.Faults, func(f model.Fault) bool { return c.struck(f, before.Owner, instant(before.Nanos), instant(k.Nanos)) }) {
			c.Seen[CalmHandovers]++
		}
	}
}
