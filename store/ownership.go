package store

import "context"

// Scope is the runs that a node may change: its own and, with Unowned, those of nobody.
type Scope struct {
	Owner   Ref
	Unowned bool
}

const (
	isUnfinished = "status IN ('queued', 'running')"
	// A queued run with a root waits for its family to be claimed.
	isUnownedRoot = "owner_id IS NULL AND root_id IS NULL"
	// isOrphan is the condition of the index runs_without_owner.
	isOrphan = "owner_id IS NULL AND (status = 'running' OR status = 'queued' AND halt IS NOT NULL)"
	// inScope takes a Scope's fields.
	inScope = "(owner_id = ? OR ? AND status = 'queued' AND " + isUnownedRoot + ")"
	// inFamilies takes a list of roots twice. Its second half is the condition of runs_by_root.
	inFamilies = "id IN (SELECT id FROM runs WHERE id {in} AND finished_at IS NULL UNION ALL SELECT id FROM runs WHERE root_id {in} AND finished_at IS NULL)"

	// ownable is the columns of a run that is to be brought into memory.
	ownable = "*, EXISTS (SELECT 1 FROM tasks WHERE run_id = runs.id) AS has_tasks"
)

// Run returns a run, or nil.
func (tx *Tx) Run(id int64) *Run {
	return first(selectAll[*Run](tx, "SELECT "+ownable+" FROM runs WHERE id = ?", id))
}

// Runs returns those of some runs that exist.
func (tx *Tx) Runs(ids []int64) []*Run {
	return selectAll[*Run](tx, "SELECT "+ownable+" FROM runs WHERE id {in}", ids)
}

// OwnedRuns returns those of a node's runs that have begun, been offered or been halted.
func (tx *Tx) OwnedRuns(owner Ref) []*Run {
	return selectAll[*Run](tx, "SELECT "+ownable+` FROM runs WHERE owner_id = ? AND id IN
		(SELECT id FROM runs WHERE status = 'running' UNION ALL SELECT id FROM runs WHERE status = 'queued' AND halt IS NOT NULL
		UNION ALL SELECT run_id FROM tasks WHERE state = 'offered') ORDER BY id`, owner)
}

// SetOwner gives runs that the transaction has locked or owns to a node or, with zero, to nobody.
func (tx *Tx) SetOwner(rows []*Run, owner Ref) {
	var ids []int64
	for _, row := range rows {
		if row.OwnerID != owner {
			row.OwnerID, ids = owner, append(ids, row.ID)
		}
	}
	if len(ids) > 0 {
		tx.exec("UPDATE runs SET owner_id = ? WHERE id {in}", owner, ids)
	}
}

// LockUnowned returns those of some runs that nobody owns and no other transaction has locked.
func (tx *Tx) LockUnowned(ids []int64) []*Run {
	return selectAll[*Run](tx, "SELECT "+ownable+" FROM runs WHERE id {in} AND owner_id IS NULL {lock}", ids)
}

// Family is how a run and those below it stand.
type Family struct {
	// Exists is false if the root has been deleted. Locked is true if it has no owner,
	// and this transaction has locked it.
	Exists, Locked bool
	// Unfinished is one of its unfinished runs, if it has any, and OwnerID their owner.
	Unfinished int64
	OwnerID    Ref
	// Begun is true if one of them is running.
	Begun bool
}

// LockFamily tries to lock a family's root, and then looks at its runs.
func (tx *Tx) LockFamily(root int64) Family {
	var locked, exists []int64
	var members []*Run
	bind := func(query string, args ...any) statement { return tx.store.bind(query, args) }
	tx.read(into(&locked, bind("SELECT id FROM runs WHERE id = ? AND owner_id IS NULL {lock}", root)),
		into(&exists, bind("SELECT id FROM runs WHERE id = ?", root)),
		into(&members, bind("SELECT id, status, owner_id FROM runs WHERE id = ? AND finished_at IS NULL", root)),
		into(&members, bind("SELECT id, status, owner_id FROM runs WHERE root_id = ? AND finished_at IS NULL ORDER BY id LIMIT 1", root)))
	f := Family{Exists: len(exists) > 0, Locked: len(locked) > 0}
	if m := first(members); m != nil {
		f.Unfinished, f.OwnerID, f.Begun = m.ID, m.OwnerID, m.ID != root || m.Status != "queued"
	}
	return f
}

// Orphan is an unfinished run that needs an owner and has none.
type Orphan struct {
	ID         int64  `db:"id"`
	RootID     int64  `db:"root_id"`
	Workflow   string `db:"workflow"`
	Definition string `db:"definition"`
}

// Orphans returns the first of those that are running, halted or have mail, from an id on.
func (tx *Tx) Orphans(from int64, limit int) []Orphan {
	const columns = "SELECT runs.id, coalesce(root_id, runs.id) AS root_id, workflow, definition FROM "
	return selectAll[Orphan](tx, "SELECT * FROM ("+columns+"runs WHERE "+isOrphan+" AND id >= ? ORDER BY id LIMIT ?) running UNION "+
		columns+selectUnownedWithMail[len("SELECT 1 FROM "):]+" AND runs.id >= ? ORDER BY id LIMIT ?", from, limit, from, limit)
}

// ClaimFamilies gives a node those of some families that have no owner and are not
// locked, and returns their unfinished runs in order.
func (tx *Tx) ClaimFamilies(roots []int64, owner Ref) []*Run {
	locked := selectAll[int64](tx, "SELECT id FROM runs WHERE id {in} AND owner_id IS NULL {lock}", roots)
	if len(locked) == 0 {
		return nil
	}
	rows := selectAll[*Run](tx, "SELECT "+ownable+" FROM runs WHERE owner_id IS NULL AND "+inFamilies+" ORDER BY id", locked, locked)
	tx.SetOwner(rows, owner)
	return rows
}

// ReleaseFamilies leaves this node's families without an owner.
func (tx *Tx) ReleaseFamilies(roots []int64) {
	tx.exec("UPDATE runs SET owner_id = NULL WHERE "+inFamilies, roots, roots)
}

// DueRuns locks and returns the first runs in a scope whose DueAt has come.
func (tx *Tx) DueRuns(s Scope, now Time, limit int) []*Run {
	return selectAll[*Run](tx, "SELECT "+ownable+" FROM runs WHERE due_at <= ? AND "+inScope+" ORDER BY due_at LIMIT ? {lock}", now, s.Owner, s.Unowned, limit)
}

// NextDue returns the earliest DueAt in a scope, or zero.
func (tx *Tx) NextDue(s Scope) Time {
	return first(selectAll[Time](tx, "SELECT due_at FROM runs WHERE due_at IS NOT NULL AND "+inScope+" ORDER BY due_at LIMIT 1", s.Owner, s.Unowned))
}

// OpenDeadlines returns the unfinished runs in a scope whose deadline nothing has been said of.
func (r *Reader) OpenDeadlines(ctx context.Context, s Scope) ([]int64, error) {
	return readAll[int64](r.manyRows(ctx), r, "SELECT id FROM runs WHERE due_at IS NOT NULL AND deadline_at IS NOT NULL AND deadline_state IS NULL AND "+inScope,
		s.Owner, s.Unowned)
}

// EndedAmong returns those of some runs that have ended.
func (r *Reader) EndedAmong(ctx context.Context, ids []int64) ([]*Run, error) {
	return readAll[*Run](r.manyRows(ctx), r, "SELECT * FROM runs WHERE id {in} AND CASE WHEN finished_at IS NULL THEN FALSE ELSE TRUE END", ids)
}

// UnfinishedCounts returns how many runs are queued, and how many running.
func (r *Reader) UnfinishedCounts(ctx context.Context) (queued, running int, err error) {
	counts, err := readOne[struct{ Queued, Running int }](ctx, r,
		"SELECT (SELECT count(*) FROM runs WHERE status = 'queued') AS queued, (SELECT count(*) FROM runs WHERE status = 'running') AS running")
	return counts.Queued, counts.Running, err
}
