package store

import "context"

// Definition is a row of definitions: a graph, stored under the hash of its spec.
type Definition struct {
	Hash     string `db:"hash"`
	Workflow string `db:"workflow"`
	Spec     JSON   `db:"spec"`
}

var insertDefinitions = newBulk("INSERT INTO definitions ({columns}) {rows} ON CONFLICT (hash) DO NOTHING", 0,
	"hash text, workflow text, spec text")

// AddDefinition stores a definition unless it is there.
func (tx *Tx) AddDefinition(d Definition) {
	if !tx.defining {
		// One that is there must not be deleted before this transaction has put it to use.
		tx.defining = true
		tx.await("pg_advisory_xact_lock_shared", Lock{Kind: LockDefinitions})
	}
	tx.add(insertDefinitions, d.Hash, d.Workflow, d.Spec)
}

const selectSpec = "SELECT spec FROM definitions WHERE hash = ?"

// Spec returns a definition's spec, or nil.
func (tx *Tx) Spec(hash string) JSON { return first(selectAll[JSON](tx, selectSpec, hash)) }

// Spec returns a definition's spec, or [ErrNotFound].
func (r *Reader) Spec(ctx context.Context, hash string) (JSON, error) {
	return readOne[JSON](ctx, r, selectSpec, hash)
}

var upsertCatalog = newBulk("INSERT INTO catalog ({columns}) {rows} ON CONFLICT (workflow, node_id) DO UPDATE SET {overwrite}", 2,
	"workflow text, node_id bigint, definition text")

// List says in the catalog which definition of a workflow a node has.
func (tx *Tx) List(node Ref, workflow, hash string) { tx.add(upsertCatalog, workflow, node, hash) }

// Unlist says that a node no longer has a workflow.
func (tx *Tx) Unlist(node Ref, workflow string) {
	tx.exec("DELETE FROM catalog WHERE workflow = ? AND node_id = ?", workflow, node)
}

const selectListings = "SELECT * FROM catalog WHERE workflow = ? ORDER BY node_id DESC"

// Listings returns what each node has registered under a workflow's name, newest node first.
func (tx *Tx) Listings(workflow string) []Listing {
	return selectAll[Listing](tx, selectListings, workflow)
}

// Listed returns the hash of a workflow's definition on the newest node that has
// it, or [ErrNotFound].
func (r *Reader) Listed(ctx context.Context, workflow string) (string, error) {
	return readOne[string](ctx, r, "SELECT definition FROM catalog WHERE workflow = ? ORDER BY node_id DESC LIMIT 1", workflow)
}
