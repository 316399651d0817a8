package store

// Effort measures work in one unit, which is about that of a step taken in memory.
type Effort int

// What a transaction's work counts as. A round trip counts for much, since the server may be far.
const (
	RowEffort       Effort = 8
	statementEffort Effort = 5 * RowEffort
	roundTripEffort Effort = 250 * RowEffort
	// bytesInEffort are the bytes of long values that count as one.
	bytesInEffort = 512
)

// Effort returns how much the transaction has read, written and waited for so far.
func (tx *Tx) Effort() Effort { return tx.effort }

func (tx *Tx) countRequest() {
	if tx.effort += statementEffort; tx.store.Shared() {
		tx.effort += roundTripEffort
	}
}
