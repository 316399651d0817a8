package membership

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/engine/internal/turn"
	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/store"
)

// The database has one copy of the settings that hold across a cluster. A daemon
// replaces it when a reload changes its own, or when all daemons agree on others.

type settingsStore interface {
	Settings() store.JSON
	PutSettings(store.JSON)
	TryLock(store.Lock) bool
}

// agreeFor is how long an agreement must last if it comes from a node's leaving. That
// node may be restarting, and its history must not have been deleted when it is back.
const agreeFor = 10 * time.Minute

type settings struct {
	// described is true once the node has a config, changed if a reload has changed its
	// settings, and settled once it has had its say since it started or reloaded.
	described, changed, settled bool
	// due is true if the settings in force must be worked out again.
	due      bool
	recheck  turn.Timer
	agreedAt store.Time
	// warnedOf has the keys in which the node was last said to differ.
	warnedOf []string
}

func (m *Membership) describeSettings(c *config.Config) {
	m.changed = m.changed || m.described && len(cluster.SettingsOf(c).Differences(cluster.SettingsOf(&m.self.Own))) > 0
	m.described, m.due = true, true
}

// SettingsInForce returns the node's config with the cluster's settings over it, or
// nil if that cannot have changed since it last did.
func (m *Membership) SettingsInForce() *config.Config {
	if !m.due {
		return nil
	}
	m.due = false
	stored, own := m.with.Store.Settings(), cluster.SettingsOf(&m.self.Own)
	inForce := cluster.InForce(stored, m.View.Members)
	switch was, found := cluster.ReadSettings(stored); {
	case m.with.Private:
	case found && len(was.Differences(own)) == 0 || found && !m.changed && !m.isAgreed(own):
		m.with.Turn.After(m.settle)
	case m.with.Store.TryLock(store.Lock{Kind: store.LockSettings}):
		// History that another daemon would keep must not go when that one restarts.
		next := own
		for _, other := range m.View.Partners {
			next.Retention = cluster.Longer(next.Retention, other.Own.Retention)
		}
		stored, _ = json.Marshal(next) // They are part of a config, which encodes.
		m.with.Store.PutSettings(stored)
		m.Revise()
		m.with.Turn.After(m.settle)
		inForce = cluster.InForce(stored, m.View.Members)
	default:
		m.with.Turn.SetBy(&m.recheck, m.with.Turn.Now.Add(10*turn.Pause))
	}
	if keys := inForce.Differences(own); !slices.Equal(keys, m.warnedOf) {
		if m.warnedOf = keys; len(keys) > 0 {
			m.with.Log.Warn("this node's config differs from the cluster's settings, which hold instead; give all nodes the same, and reload them", "keys", strings.Join(keys, ", "))
		} else {
			m.with.Log.Info("this node's config is now that of the cluster")
		}
	}
	return inForce.Over(m.self.Own)
}

func (m *Membership) settle() { m.changed, m.settled = false, true }

// isAgreed reports whether all daemons have had these settings for long enough.
func (m *Membership) isAgreed(own cluster.Settings) bool {
	if slices.ContainsFunc(m.View.Partners, func(other *cluster.Member) bool { return len(cluster.SettingsOf(&other.Own).Differences(own)) > 0 }) {
		m.agreedAt = 0
		return false
	}
	m.agreedAt = cmp.Or(m.agreedAt, m.with.Turn.Now)
	if until := m.agreedAt.Add(agreeFor); m.settled && until > m.with.Turn.Now {
		m.with.Turn.SetBy(&m.recheck, until)
		return false
	}
	m.agreedAt = 0
	return true
}
