package engine

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// roster is the listeners of the cluster's other daemons. A listener applies to
// every run that it matches, whichever nodes have it.
type roster struct {
	// foreign has each name once, with the oldest node that has it.
	foreign []stationed
	daemons int
}

// stationed is a listener and a node that has it.
type stationed struct {
	listener.Profile
	node store.Ref
	// nodes counts all the other daemons that have it.
	nodes int
}

func (r *roster) add(n store.Node) error {
	var profiles []listener.Profile
	err := json.Unmarshal(n.Listeners, &profiles)
	for _, p := range profiles {
		if known := r.find(p.Name); known != nil {
			known.nodes++
		} else {
			r.foreign = append(r.foreign, stationed{p, n.ID, 1})
		}
	}
	r.daemons++
	return err
}

func (r *roster) find(name string) *stationed {
	if i := slices.IndexFunc(r.foreign, func(l stationed) bool { return l.Name == name }); i >= 0 {
		return &r.foreign[i]
	}
	return nil
}

// onEveryPeer reports whether all the other daemons have a listener.
func (r *roster) onEveryPeer(name string) bool {
	l := r.find(name)
	return r.daemons == 0 || l != nil && l.nodes == r.daemons
}

func (st *state) anyListeners() bool { return len(st.JobListeners())+len(st.roster.foreign) > 0 }

// listenersOf yields the listeners of a job, or with no job's name those of the
// workflow's runs: this node's own, and then those that only others have.
func (st *state) listenersOf(workflow, name string) iter.Seq[stationed] {
	return func(yield func(stationed) bool) {
		for _, e := range st.JobListeners() {
			if e.Matcher.Matches(workflow, name) && !yield(stationed{Profile: e.Profile, node: st.self.ID}) {
				return
			}
		}
		for _, l := range st.roster.foreign {
			if _, here := st.JobListener(l.Name); !here && l.Matcher.Matches(workflow, name) && !yield(l) {
				return
			}
		}
	}
}

func profilesOf(entries []listener.Entry) []listener.Profile {
	profiles := make([]listener.Profile, len(entries))
	for i, e := range entries {
		profiles[i] = e.Profile
	}
	return profiles
}
