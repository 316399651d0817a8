package store

// Key is a run's idempotency key, within its workflow.
type Key struct {
	Workflow, Key string
}

// keyed is what a transaction knows of a key. Its id is zero if no run has it.
type keyed struct {
	id    int64
	added *Run
}

var selectKeys = newBulk(`WITH v ({columns}) AS ({rows})
	SELECT (SELECT id FROM runs WHERE runs.workflow = v.workflow AND runs.key = v.key) AS id, workflow, key FROM v`, 0, "workflow text, key text")

func (tx *Tx) noteKey(k Key, known keyed) {
	if tx.keys == nil {
		tx.keys = map[Key]keyed{}
	}
	tx.keys[k] = known
}

// LookUpKeys reads in bulk what [Tx.RunByKey] would read one key at a time.
func (tx *Tx) LookUpKeys(keys ...Key) {
	var rows []any
	for _, k := range keys {
		if _, known := tx.keys[k]; !known {
			rows = append(rows, k.Workflow, k.Key)
		}
	}
	if len(rows) == 0 {
		return
	}
	type found struct {
		ID       Ref    `db:"id"`
		Workflow string `db:"workflow"`
		Key      string `db:"key"`
	}
	for _, s := range tx.store.dialect.expand(selectKeys, rows) {
		for _, f := range scanAll[found](tx, s) {
			tx.noteKey(Key{f.Workflow, f.Key}, keyed{id: int64(f.ID)})
		}
	}
}

// RunByKey returns the run with that key, or nil. It may lack this transaction's
// changes to the run, so it must not be put.
func (tx *Tx) RunByKey(k Key) *Run {
	tx.LookUpKeys(k)
	if known := tx.keys[k]; known.id == 0 || known.added != nil {
		return known.added
	}
	return first(peekAll[*Run](tx, selectRun, tx.keys[k].id))
}
