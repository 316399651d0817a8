package store

// Node is a row of nodes: a process that runs jobs, or once did.
type Node struct {
	ID   Ref    `db:"id"`
	Host string `db:"host"`
	PID  int    `db:"pid"`
	// PIDSpace is the same for processes that can see each other's PIDs. It is empty if unknown.
	PIDSpace Text `db:"pid_space"`
	// OneRun is true of a process that takes only its own runs.
	OneRun bool `db:"one_run"`
	// Condition is why the node starts no jobs, if it does not.
	Condition Text `db:"condition"`
	StartedAt Time `db:"started_at"`
	// ExpiresAt ends the node's lease. SQLite has none: a node that was killed
	// stays present until the next one starts.
	ExpiresAt Time `db:"expires_at"`
	LeftAt    Time `db:"left_at"`
	// JobTypes is an array of names, and Config a config.Config with its defaults filled in.
	JobTypes JSON `db:"job_types"`
	Config   JSON `db:"config"`
	// Listeners is an array of listener.Profile.
	Listeners JSON `db:"listeners"`
	// ZoneData is the version of the time zone data that the node goes by.
	ZoneData Text `db:"zone_data"`
}

// The values of Node.Condition.
const (
	NodeDraining  Text = "draining"
	NodeLowMemory Text = "low_memory"
)

// Nodes returns the nodes that have not left or been given up.
func (tx *Tx) Nodes() []Node {
	return selectAll[Node](tx, "SELECT * FROM nodes WHERE left_at IS NULL ORDER BY id")
}

// NextNodeID returns an id that no node has had.
func (tx *Tx) NextNodeID() Ref { return first(selectAll[Ref](tx, "SELECT max(id) FROM nodes")) + 1 }

// PutNode saves this process's own node as present.
func (tx *Tx) PutNode(n Node) {
	tx.exec(`INSERT INTO nodes (id, host, pid, pid_space, one_run, condition, started_at, expires_at, job_types, config, listeners, zone_data)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET condition = excluded.condition,
		expires_at = excluded.expires_at, left_at = NULL, job_types = excluded.job_types, config = excluded.config, listeners = excluded.listeners`,
		n.ID, n.Host, n.PID, n.PIDSpace, n.OneRun, n.Condition, n.StartedAt, n.ExpiresAt, n.JobTypes, n.Config, n.Listeners, n.ZoneData)
	tx.outgoing.NodesChanged = true
}

// RemoveNode records that a node has left, and takes its workflows out of the catalog.
func (tx *Tx) RemoveNode(id Ref, at Time) {
	tx.exec("UPDATE nodes SET left_at = ?, job_types = '[]', config = '{}', listeners = '[]' WHERE id = ?", at, id)
	tx.exec("DELETE FROM catalog WHERE node_id = ?", id)
	tx.outgoing.NodesChanged = true
}
