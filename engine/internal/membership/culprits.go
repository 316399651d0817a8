package membership

import (
	"encoding/json"
	"slices"

	"github.com/workflowd/workflowd/internal/rules/cluster"
	"github.com/workflowd/workflowd/store"
)

// mostCulprits bounds the node's row. The oldest is forgotten first.
const mostCulprits = 256

// Convict records that some jobs take their process down. Every node then keeps them
// apart. The record passes to whoever gives this node up for dead, and ends if it
// leaves in good order, as it does for new code to be deployed.
func (m *Membership) Convict(jobs ...cluster.Code) {
	for _, name := range jobs {
		if s := m.self; !slices.Contains(s.Crashers, name) {
			s.Crashers = append(s.Crashers[max(0, len(s.Crashers)+1-mostCulprits):], name)
			encoded, _ := json.Marshal(s.Crashers) // Names always encode.
			update(m, &s.Culprits, store.Text(encoded))
		}
	}
}
