package flow

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"

	"github.com/workflowd/workflowd/store"
)

// Origin is what a run is made for. Its jobs' idempotency keys follow from it, so
// that a run which is made again, as after a backup is restored, has the keys that
// it had before. The zero Origin gives keys that no other run has.
type Origin string

// KeyOrigin is that of a start, which has none without a key.
func KeyOrigin(key string) Origin {
	if key == "" {
		return ""
	}
	return Origin("key " + key)
}

// SlotOrigin takes the number of runs that the slot has had. Retention may have
// deleted some, so a slot that is older than it has no origin.
func (f *Flow) SlotOrigin(slot store.Time, earlier int) Origin {
	if f.Config.Retention > 0 && slot < f.turn.Now.Add(-f.Config.Retention) {
		return ""
	}
	return Origin(fmt.Sprint("slot ", int64(slot), " ", earlier))
}

// FollowerOrigin is that of the run which a schedule starts after another.
func FollowerOrigin(succeeded *store.Run, scheduleID string) Origin {
	return Origin(fmt.Sprintf("after %s %d %s", succeeded.Nonce, succeeded.Retries, scheduleID))
}

func childOrigin(v *Job) Origin {
	return Origin(fmt.Sprintf("child %s %q %d", v.Run.Nonce, v.Name(), v.task.Attempt))
}

func (f *Flow) nonceOf(row *store.Run, origin Origin) string {
	if origin == "" {
		return rand.Text()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", f.store.Identity(), row.Workflow, origin, row.Params))
	return base32.StdEncoding.EncodeToString(sum[:15])
}
