package store

// Audit is a row of audit: something that someone did.
type Audit struct {
	ID       int64  `db:"id"`
	At       Time   `db:"at"`
	Actor    string `db:"actor"`
	Action   string `db:"action"`
	Workflow Text   `db:"workflow"`
	Tenant   Text   `db:"tenant"`
	RunID    Ref    `db:"run_id"`
	Detail   Text   `db:"detail"`
}

var insertAudit = newBulk("INSERT INTO audit ({columns}) {rows}", 0,
	"at timestamptz, actor text, action text, workflow text, tenant text, run_id bigint, detail text")

// AddAudit records an action. The database chooses its ID.
func (tx *Tx) AddAudit(a Audit) {
	tx.add(insertAudit, a.At, a.Actor, a.Action, a.Workflow, a.Tenant, a.RunID, a.Detail)
}
