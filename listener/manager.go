package listener

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// Manager holds a scheduler's listeners. They may be added and removed while it
// runs. The zero Manager is ready for use.
type Manager struct {
	mu sync.Mutex
	// entries is replaced whole, so that reading it takes no lock.
	entries atomic.Pointer[[]Entry]
	changed func()
}

// Entry is a registered listener.
type Entry struct {
	Profile
	Listener JobListener
}

// Profile is what a listener wants to hear of. Nodes tell each other this much.
type Profile struct {
	Name    string  `json:"name"`
	Matcher Matcher `json:"matcher"`
	// Vetoes, Runs and Deadlines say which of the optional interfaces it has.
	Vetoes    bool `json:"vetoes,omitempty"`
	Runs      bool `json:"runs,omitempty"`
	Deadlines bool `json:"deadlines,omitempty"`
}

// AddJobListener registers l under a name. It hears of what any of the matchers
// chooses, or of everything if there are none. Calls that it is owed from before a
// crash find it by that name.
func (m *Manager) AddJobListener(name string, l JobListener, matchers ...Matcher) error {
	switch {
	case l == nil:
		return fmt.Errorf("listener %q is nil", name)
	case !utf8.ValidString(name) || strings.Contains(name, "\x00"):
		return fmt.Errorf("the listener's name %q is not text", name)
	}
	entry := Entry{Profile{Name: name}, l}
	if len(matchers) > 0 {
		entry.Matcher = Or(matchers...)
	}
	_, entry.Vetoes = l.(Vetoer)
	_, entry.Runs = l.(RunListener)
	_, entry.Deadlines = l.(DeadlineListener)
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, taken := m.JobListener(name); taken {
		return fmt.Errorf("a listener named %q is already registered; rename one of them", name)
	}
	m.replace(append(slices.Clone(m.JobListeners()), entry))
	return nil
}

// RemoveJobListener removes a listener, and reports whether there was one.
func (m *Manager) RemoveJobListener(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, found := m.JobListener(name)
	if found {
		m.replace(slices.DeleteFunc(slices.Clone(m.JobListeners()), func(e Entry) bool { return e.Name == name }))
	}
	return found
}

func (m *Manager) replace(entries []Entry) {
	if m.entries.Store(&entries); m.changed != nil {
		m.changed()
	}
}

// WatchJobListeners has changed called after each addition and removal. It is for the scheduler.
func (m *Manager) WatchJobListeners(changed func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.changed = changed
}

// JobListeners returns the listeners in the order of registration. The caller must not change them.
func (m *Manager) JobListeners() []Entry {
	if entries := m.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

// JobListener returns the listener with a name.
func (m *Manager) JobListener(name string) (Entry, bool) {
	for _, e := range m.JobListeners() {
		if e.Name == name {
			return e, true
		}
	}
	return Entry{}, false
}

// Matching returns the listeners of a job, or with no job's name those of the
// workflow's runs, in the order of registration.
func (m *Manager) Matching(workflow, job string) []Entry {
	var matched []Entry
	for _, e := range m.JobListeners() {
		if e.Matcher.Matches(workflow, job) {
			matched = append(matched, e)
		}
	}
	return matched
}
