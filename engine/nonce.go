package engine

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"

	"github.com/workflowd/workflowd/store"
)

// A run's nonce goes into its jobs' idempotency keys. It follows from the run's
// origin, so that a run which is made again, as after a backup is restored, has the
// keys that it had before. Only a start without a key has no origin.

// nonceOf returns the nonce of a new run, whose Nonce holds its origin until then.
func (st *state) nonceOf(row *store.Run) string {
	if row.Nonce == "" {
		return rand.Text()
	}
	if st.identity == "" {
		st.identity = st.tx.Identity()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", st.identity, row.Workflow, row.Nonce, row.Params))
	return base32.StdEncoding.EncodeToString(sum[:15])
}

func keyOrigin(key string) string {
	if key == "" {
		return ""
	}
	return "key " + key
}

// slotOrigin takes the number of runs that the slot has had. Retention may have
// deleted some, so a slot that is older than it has no origin.
func (st *state) slotOrigin(slot store.Time, earlier int) string {
	if st.cfg.Retention > 0 && slot < st.now.Add(-st.cfg.Retention) {
		return ""
	}
	return fmt.Sprint("slot ", int64(slot), " ", earlier)
}

func childOrigin(v *vertex) string {
	return fmt.Sprintf("child %s %q %d", v.run.Nonce, v.name(), v.task.Attempt)
}

func followerOrigin(succeeded *store.Run, s *schedule) string {
	return fmt.Sprintf("after %s %d %s", succeeded.Nonce, succeeded.Retries, s.ID)
}
