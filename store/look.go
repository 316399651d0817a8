package store

// NodeMark is what tells whether a node has changed, and how busy it is.
type NodeMark struct {
	ID       Ref   `db:"id"`
	Revision int64 `db:"revision"`
	Expired  bool  `db:"expired"`
	Hungry   bool  `db:"hungry"`
	// Runs counts the running runs that it owned at its last tick.
	Runs int `db:"runs"`
}

// Question is what a transaction asks before it decides anything.
type Question struct {
	// Keys are those of its starts. Their locks are tried, and their runs looked up.
	Keys []Key
	// Nodes asks for the marks, Queued for the counts of queued runs, and Poll for news.
	Nodes, Queued, Poll bool
}

// Outlook is the answer to a [Question].
type Outlook struct {
	Marks  []NodeMark
	Queued map[string]int
	News   News
	// NextDue is the earliest DueAt of a queued run that nobody owns.
	NextDue Time
}

// Look answers a question in one round trip.
func (tx *Tx) Look(q Question) (o Outlook) {
	var counts []queuedCount
	queries := tx.lookingUp(q.Keys)
	if q.Nodes {
		queries = append(queries, tx.marksInto(&o.Marks))
	}
	if q.Queued {
		queries = append(queries, into(&counts, tx.selectQueued()))
	}
	if q.Poll {
		queries = append(queries, tx.pollInto(&o))
	}
	if tx.read(queries...); q.Queued {
		o.Queued = tx.sumQueued(counts)
	}
	return o
}

// LookAfterwards fills in o after the commit and in the same round trip. So the node
// misses nothing that another did while it took this one to be busy.
func (tx *Tx) LookAfterwards(o *Outlook, poll bool) {
	if tx.afterwards = append(tx.afterwards, tx.marksInto(&o.Marks)); poll {
		tx.afterwards = append(tx.afterwards, tx.pollInto(o))
	}
}

func (tx *Tx) marksInto(marks *[]NodeMark) statement {
	return into(marks, tx.store.bind("SELECT id, revision, "+tx.store.isExpired()+` AS expired, hungry, runs
		FROM nodes JOIN fences ON node_id = id WHERE left_at IS NULL ORDER BY id`, nil))
}

func (tx *Tx) pollInto(o *Outlook) statement {
	self := tx.store.node
	s := tx.store.bind(`SELECT EXISTS (SELECT 1 FROM mail WHERE `+isMailFor+`), EXISTS (SELECT 1 FROM runs WHERE `+inLane+` AND `+isUnownedRoot+`),
		EXISTS (SELECT 1 FROM runs WHERE `+isOrphan+`) OR EXISTS (`+selectUnownedWithMail+`), EXISTS (SELECT 1 FROM offers), EXISTS (SELECT 1 FROM unfollowed_runs),
		(SELECT min(due_at) FROM runs WHERE due_at IS NOT NULL AND status = 'queued' AND `+isUnownedRoot+`)`, []any{self, self, true, true})
	s.scan = func(r rows) error {
		kinds, found := []News{NewsMail, NewsQueued, NewsOrphans, NewsOffers, NewsUnfollowed}, make([]bool, 5)
		if !r.Next() {
			return r.Err()
		}
		err := r.Scan(&found[0], &found[1], &found[2], &found[3], &found[4], &o.NextDue)
		for i, kind := range kinds {
			if found[i] {
				o.News |= kind
			}
		}
		return err
	}
	return s
}
