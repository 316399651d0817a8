package store

import "context"

// EventRow is a row of events: those of one commit, kept for a moment while some
// other node has someone watching.
type EventRow struct {
	NodeID Ref `db:"node_id"`
	// Seq counts the node's rows from one.
	Seq     int64 `db:"seq"`
	Payload JSON  `db:"payload"`
}

// AddEvents stores a row of this node's.
func (tx *Tx) AddEvents(seq int64, payload JSON) {
	tx.exec("INSERT INTO events (node_id, seq, payload) VALUES (?, ?, ?)", tx.store.node, seq, payload)
}

// ForgetEvents deletes this node's rows up to one.
func (tx *Tx) ForgetEvents(seq int64) {
	tx.exec("DELETE FROM events WHERE node_id = ? AND seq <= ?", tx.store.node, seq)
}

// LastEvents returns the last row, with no payload, of each node that has any.
func (r *Reader) LastEvents(ctx context.Context) ([]EventRow, error) {
	return readAll[EventRow](ctx, r, "SELECT node_id, max(seq) AS seq FROM events GROUP BY node_id")
}

// EventsAfter returns the rows of all nodes but one that follow the last read of
// each, in order. The database must be [Reader.Shared].
func (r *Reader) EventsAfter(ctx context.Context, but Ref, read map[Ref]int64) ([]EventRow, error) {
	var nodes, seqs []int64
	for node, seq := range read {
		nodes, seqs = append(nodes, int64(node)), append(seqs, seq)
	}
	var rows []EventRow
	err := r.db.SelectContext(ctx, &rows, `SELECT e.* FROM fences f LEFT JOIN unnest($1::bigint[], $2::bigint[]) v (node_id, seq) USING (node_id),
		LATERAL (SELECT * FROM events WHERE node_id = f.node_id AND seq > coalesce(v.seq, 0) ORDER BY seq LIMIT 1000) e WHERE f.node_id <> $3`, nodes, seqs, int64(but))
	return rows, r.wrap(err)
}
