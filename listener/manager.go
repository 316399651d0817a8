package listener

import (
	"fmt"
	"slices"
	"sync"
)

// Manager holds a scheduler's listeners. They may be added and removed while it
// runs. The zero Manager is ready for use.
type Manager struct {
	mu      sync.RWMutex
	entries []Entry
}

// Entry is a registered listener.
type Entry struct {
	Name     string
	Listener JobListener
	matcher  Matcher
}

// AddJobListener registers l under a name. It hears of what any of the matchers
// chooses, or of everything if there are none.
func (m *Manager) AddJobListener(name string, l JobListener, matchers ...Matcher) error {
	if l == nil {
		return fmt.Errorf("listener %q is nil", name)
	}
	entry := Entry{Name: name, Listener: l}
	if len(matchers) > 0 {
		entry.matcher = Or(matchers...)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.indexOf(name) >= 0 {
		return fmt.Errorf("a listener named %q is already registered; rename one of them", name)
	}
	m.entries = append(m.entries, entry)
	return nil
}

// RemoveJobListener removes a listener, and reports whether there was one.
func (m *Manager) RemoveJobListener(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.indexOf(name)
	if i >= 0 {
		m.entries = slices.Delete(m.entries, i, i+1)
	}
	return i >= 0
}

func (m *Manager) indexOf(name string) int {
	return slices.IndexFunc(m.entries, func(e Entry) bool { return e.Name == name })
}

// Matching returns the listeners of a job, or with no job's name those of the
// workflow's runs, in the order of registration.
func (m *Manager) Matching(workflow, job string) []Entry {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var matched []Entry
	for _, e := range m.entries {
		if e.matcher.Matches(workflow, job) {
			matched = append(matched, e)
		}
	}
	return matched
}

// HasJobListeners reports whether any listener is registered.
func (m *Manager) HasJobListeners() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.entries) > 0
}
