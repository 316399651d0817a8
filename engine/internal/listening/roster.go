// Package listening calls users' listeners. Those that can refuse are asked on a
// worker before a job begins (ask.go). The rest is stored with its cause
// (ledger.go), and told afterwards (notifier.go).
package listening

import (
	"iter"
	"slices"

	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// Registered is this node's listeners.
type Registered interface {
	JobListeners() []listener.Entry
	JobListener(name string) (listener.Entry, bool)
	Matching(workflow, job string) []listener.Entry
}

// Roster is the listeners of a node and its partners. A listener applies to every
// run that it matches, whichever nodes have it.
type Roster struct {
	own  Registered
	view *cluster.View
	// foreign has each of the partners' names once, with the oldest node that has it.
	foreign []stationed
}

// stationed is a listener and a node that has it.
type stationed struct {
	listener.Profile
	node store.Ref
}

// NewRoster returns a roster. Call [Roster.Refresh] whenever the view changes.
func NewRoster(own Registered, view *cluster.View) *Roster { return &Roster{own: own, view: view} }

// Refresh reads the view.
func (r *Roster) Refresh() {
	r.foreign = nil
	for _, m := range r.view.Partners {
		for _, p := range m.Profiles {
			if r.find(p.Name) == nil {
				r.foreign = append(r.foreign, stationed{p, m.ID})
			}
		}
	}
}

func (r *Roster) find(name string) *stationed {
	if i := slices.IndexFunc(r.foreign, func(l stationed) bool { return l.Name == name }); i >= 0 {
		return &r.foreign[i]
	}
	return nil
}

func (r *Roster) empty() bool { return len(r.own.JobListeners())+len(r.foreign) == 0 }

// of yields the listeners of a job, or with no job's name those of the
// workflow's runs: this node's own, and then those that only others have.
func (r *Roster) of(workflow, name string) iter.Seq[stationed] {
	return func(yield func(stationed) bool) {
		for _, e := range r.own.JobListeners() {
			if e.Matcher.Matches(workflow, name) && !yield(stationed{e.Profile, r.view.Self}) {
				return
			}
		}
		for _, l := range r.foreign {
			if !r.IsHere(l.Name) && l.Matcher.Matches(workflow, name) && !yield(l) {
				return
			}
		}
	}
}

// IsHere reports whether this node has a listener.
func (r *Roster) IsHere(name string) bool {
	_, here := r.own.JobListener(name)
	return here
}

// Deciders returns the listeners that can refuse a job: its vetoers or, for
// [store.OpeningJob], the run listeners.
func (r *Roster) Deciders(workflow, name string) (names []string) {
	for l := range r.of(workflow, name) {
		if opening := name == store.OpeningJob; opening && l.Runs || !opening && l.Vetoes {
			names = append(names, l.Name)
		}
	}
	return names
}

// HasForeign reports whether any partner has a listener.
func (r *Roster) HasForeign() bool { return len(r.foreign) > 0 }
