package store

import (
	"maps"
	"slices"
)

// AddUnfollowed leaves a run's success for a daemon to start the workflows that come after it.
func (tx *Tx) AddUnfollowed(succeeded *Run) {
	tx.exec("INSERT INTO unfollowed_runs VALUES (?, ?) ON CONFLICT DO NOTHING", succeeded.ID, succeeded.Retries)
	tx.TellAll(NewsUnfollowed)
}

// TakeUnfollowed returns the oldest of those successes, which are then no longer among them.
// Each is a copy of its run, with the count of retries that it then had.
func (tx *Tx) TakeUnfollowed(limit int) (successes []*Run) {
	type success struct {
		RunID   int64 `db:"run_id"`
		Retries int   `db:"retries"`
	}
	taken := changeAll[success](tx, `WITH taken AS MATERIALIZED (SELECT * FROM unfollowed_runs ORDER BY run_id, retries LIMIT ? {lock})
		DELETE FROM unfollowed_runs WHERE (run_id, retries) IN (SELECT * FROM taken) RETURNING run_id, retries`, limit)
	if len(taken) == 0 {
		return nil
	}
	retries := map[int64][]int{}
	for _, s := range taken {
		retries[s.RunID] = append(retries[s.RunID], s.Retries)
	}
	for _, row := range selectAll[*Run](tx, "SELECT * FROM runs WHERE id {in} ORDER BY id", slices.Collect(maps.Keys(retries))) {
		for _, row.Retries = range slices.Sorted(slices.Values(retries[row.ID])) {
			successes = append(successes, new(*row))
		}
	}
	return successes
}
