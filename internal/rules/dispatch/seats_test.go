package dispatch

import (
	"slices"
	"testing"
	"time"

	"github.com/workflowd/workflowd/config"
)

func TestPodsAndWorkersDoNotWaitForEachOther(t *testing.T) {
	q := New[string](&config.Config{Workers: 1, Kubernetes: &config.Kubernetes{MaxPods: 2}, Tenants: map[string]config.Tenant{"small": {Slots: 1}}})
	push := func(needs Needs, names ...string) {
		for _, name := range names {
			q.Push(&Ticket[string]{Job: name}, needs)
		}
	}
	starts := func(want ...string) {
		t.Helper()
		var got []string
		for ticket, _ := q.Pop(time.Time{}); ticket != nil; ticket, _ = q.Pop(time.Time{}) {
			got = append(got, ticket.Job)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q started, and not %q", got, want)
		}
	}
	local, pod := Needs{}, Needs{Pod: true}
	push(local, "local 1", "local 2")
	push(pod, "pod 1", "pod 2", "pod 3")
	starts("local 1", "pod 1", "pod 2")
	q.Release(local)
	starts("local 2")
	push(Needs{Pod: true, Rejoins: true}, "running already")
	starts("running already")
	q.Release(pod)
	starts()
	q.Release(pod)
	starts("pod 3")

	q.Release(pod)
	q.Release(local)
	push(Needs{Pod: true, Tenant: "small"}, "its pod")
	push(Needs{Tenant: "small"}, "over its tenant's slots")
	starts("its pod")
}

func TestAClaimBeyondTheWorkersKeepsTheOrderAndEveryOtherLimit(t *testing.T) {
	q := New[string](&config.Config{Workers: 1, Tenants: map[string]config.Tenant{"": {Slots: 4}}})
	for _, name := range []string{"a", "b", "c", "unwanted", "d", "e"} {
		q.Push(&Ticket[string]{Job: name}, Needs{})
	}
	beyond := func(extra int, want ...string) {
		t.Helper()
		wanted := func(ticket *Ticket[string], _ Needs) bool { return ticket.Job != "unwanted" }
		var got []string
		for ticket, _ := q.PopBeyond(time.Time{}, extra, wanted); ticket != nil; ticket, _ = q.PopBeyond(time.Time{}, extra, wanted) {
			got = append(got, ticket.Job)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q were claimed, and not %q", got, want)
		}
	}
	beyond(1, "a", "b")
	beyond(9, "c")
	if ticket, _ := q.Pop(time.Time{}); ticket != nil {
		t.Fatalf("%s started with no worker free", ticket.Job)
	}
	unwanted, _ := q.PopBeyond(time.Time{}, 9, func(*Ticket[string], Needs) bool { return true })
	if beyond(9); unwanted.Job != "unwanted" {
		t.Fatalf("%s was passed over", unwanted.Job)
	}
	q.Release(Needs{})
	beyond(9, "d")
}
