package store

import "context"

const selectSettings = "SELECT spec FROM settings"

// Settings returns the one copy of what holds across the cluster, or nil.
func (tx *Tx) Settings() JSON { return first(selectAll[JSON](tx, selectSettings)) }

// Settings is [Tx.Settings].
func (r *Reader) Settings(ctx context.Context) (JSON, error) {
	specs, err := readAll[JSON](ctx, r, selectSettings)
	return first(specs), err
}

// PutSettings replaces them. The transaction must hold [LockSettings].
func (tx *Tx) PutSettings(spec JSON) {
	tx.exec("INSERT INTO settings (id, spec) VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET spec = excluded.spec", spec)
}
