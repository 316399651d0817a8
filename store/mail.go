package store

import (
	"cmp"
	"slices"
)

// Mail goes to a node, or to whichever node owns a run when it is read. It is sent
// and taken in transactions, so it is neither lost nor read twice, and one sender's
// arrives in order.

var insertMail = newBulk("INSERT INTO mail ({columns}) {rows}", 0, "node_id bigint, run_id bigint, body text")

// MailNode sends to a node. It is dropped if the node leaves.
func (tx *Tx) MailNode(node Ref, body JSON) {
	tx.add(insertMail, node, Ref(0), body)
	tx.Tell(node, NewsMail)
}

// MailRun sends to a run's owner.
func (tx *Tx) MailRun(runID int64, body JSON) {
	tx.add(insertMail, Ref(0), Ref(runID), body)
	tx.told.runs = append(tx.told.runs, runID)
}

// isMailFor takes a node's id twice, and twice whether it works on runs that nobody
// owns. The mail of a run that is between owners waits for the next.
const isMailFor = `(mail.node_id = ? OR mail.run_id IS NOT NULL AND coalesce((SELECT CASE WHEN owner_id IS NOT NULL THEN owner_id = ?
	ELSE ? AND (finished_at IS NOT NULL OR held) END FROM runs WHERE id = mail.run_id), ?))`

const selectUnownedWithMail = "SELECT 1 FROM mail JOIN runs ON runs.id = mail.run_id WHERE owner_id IS NULL AND finished_at IS NULL AND NOT held"

// TakeMail returns the oldest of the mail in a scope, and deletes it.
func (tx *Tx) TakeMail(s Scope, limit int) []JSON {
	type letter struct {
		ID   int64 `db:"id"`
		Body JSON  `db:"body"`
	}
	letters := changeAll[letter](tx, `WITH taken AS MATERIALIZED (SELECT id FROM mail WHERE `+isMailFor+` ORDER BY id LIMIT ? {lock})
		DELETE FROM mail WHERE id IN (SELECT id FROM taken) RETURNING id, body`, s.Owner, s.Owner, s.Unowned, s.Unowned, limit)
	slices.SortFunc(letters, func(a, b letter) int { return cmp.Compare(a.ID, b.ID) })
	bodies := make([]JSON, len(letters))
	for i, l := range letters {
		bodies[i] = l.Body
	}
	return bodies
}
