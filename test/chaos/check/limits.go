package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// limit is something that only so many jobs may hold at once.
type limit struct {
	name  string
	slots int
}

// step is a call's beginning or end.
type step struct {
	at     int64
	change int
	call   *call
}

// checkLimits counts the calls that were running at each moment, by their own
// clocks. One that never ended may have died at any time, and does not count.
func (c *checker) checkLimits() {
	steps := map[limit][]step{}
	for _, r := range c.runs {
		for _, calls := range r.calls {
			for _, k := range calls {
				if k.stale || k.end.Verdict == "" {
					continue
				}
				for _, l := range c.limitsOn(r, k) {
					steps[l] = append(steps[l], step{k.Nanos, 1, k}, step{k.end.Nanos, -1, k})
				}
			}
		}
	}
	for l, all := range steps {
		slices.SortFunc(all, func(a, b step) int { return cmp.Or(cmp.Compare(a.at, b.at), a.change-b.change) })
		running := 0
		for _, s := range all {
			if running += s.change; running > l.slots {
				c.broke(WithinLimits, "%v made %d at once in %s, whose limit is %d", s.call, running, l.name, l.slots)
				break
			}
		}
	}
}

func (c *checker) limitsOn(r *run, k *call) []limit {
	spec := r.spec(k.Job)
	name, _, _ := strings.Cut(k.Job, "[")
	all := []limit{
		{fmt.Sprintf("daemon %d", k.Daemon), c.Workers[k.Daemon]},
		{fmt.Sprintf("job %s of %v", k.Job, r), 1},
		{fmt.Sprintf("the items of %s of %v", name, r), spec.MaxParallel},
		{"pool " + spec.Pool, c.Config.Pools[spec.Pool].Slots},
		{"tenant " + r.workflow.Tenant, c.Config.Tenants[r.workflow.Tenant].Slots},
	}
	if spec.Exclusive {
		all = append(all, limit{fmt.Sprintf("the exclusive job %s of %s", name, r.workflow.Name), 1})
	}
	return slices.DeleteFunc(all, func(l limit) bool { return l.slots == 0 })
}
