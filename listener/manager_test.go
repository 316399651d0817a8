package listener_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/workflowd/workflowd/listener"
)

func names(entries []listener.Entry) (all string) {
	for _, e := range entries {
		all += e.Name
	}
	return all
}

func TestListenersKeepTheirOrder(t *testing.T) {
	var m listener.Manager
	for _, name := range []string{"c", "a", "b"} {
		if err := m.AddJobListener(name, listener.Base{}); err != nil {
			t.Fatal(err)
		}
	}
	if m.AddJobListener("a", listener.Base{}) == nil || m.AddJobListener("d", nil) == nil {
		t.Error("a repeated name or a nil listener was accepted")
	}
	before := m.Matching("w", "j")
	if !m.RemoveJobListener("c") || m.RemoveJobListener("c") {
		t.Error("a listener is removed exactly once")
	}
	if after := m.Matching("w", "j"); names(before) != "cab" || names(after) != "ab" {
		t.Errorf("the listeners were %s and are %s", names(before), names(after))
	}
}

func TestListenersChangeWhileInUse(t *testing.T) {
	var m listener.Manager
	var users sync.WaitGroup
	for i := range 8 {
		users.Go(func() {
			name := strconv.Itoa(i)
			for range 200 {
				err := m.AddJobListener(name, listener.Base{}, listener.Name("other"), listener.Name(name))
				if got := names(m.Matching("w", name)); err != nil || got != name || !m.RemoveJobListener(name) {
					t.Errorf("listener %s: matched %q, %v", name, got, err)
				}
			}
		})
	}
	users.Wait()
}
