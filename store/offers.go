package store

// An offer is a ready job that its run's owner has opened to other nodes. The node
// that deletes the row has the job. Offers of one class are alike to a node that
// chooses among them.

var insertOffers = newBulk("INSERT INTO offers ({columns}) {rows}", 0, "run_id bigint, job text, class text, position bigint, spec text")

// AddOffer stores an offer. Those of one run are taken in order of position.
func (tx *Tx) AddOffer(runID int64, name, class string, position int64, spec JSON) {
	tx.add(insertOffers, runID, name, class, position, spec)
	tx.TellAll(NewsOffers)
}

// OfferClass sums up the offers of a class.
type OfferClass struct {
	Class    string `db:"class"`
	Offers   int    `db:"offers"`
	FirstRun int64  `db:"first_run"`
}

// OfferClasses sums up all offers.
func (tx *Tx) OfferClasses() []OfferClass {
	return selectAll[OfferClass](tx, "SELECT class, count(*) AS offers, min(run_id) AS first_run FROM offers GROUP BY class")
}

// TakeOffers takes up to a number of the first offers of each of some classes, and returns their specs.
func (tx *Tx) TakeOffers(wanted map[string]int) map[string][]JSON {
	specs := make([][]JSON, 0, len(wanted))
	var classes []string
	var queries []statement
	for class, count := range wanted {
		specs, classes = append(specs, nil), append(classes, class)
		queries = append(queries, holding(into(&specs[len(specs)-1], tx.store.bind(
			`WITH taken AS MATERIALIZED (SELECT run_id, job FROM offers WHERE class = ? ORDER BY run_id, position LIMIT ? {lock})
			DELETE FROM offers WHERE (run_id, job) IN (SELECT run_id, job FROM taken) RETURNING spec`, []any{class, count}))))
	}
	taken := map[string][]JSON{}
	if tx.read(queries...); tx.err == nil {
		for i, class := range classes {
			taken[class], tx.wrote = specs[i], tx.wrote || len(specs[i]) > 0
		}
	}
	return taken
}

// JobKey names a job or item of a run.
type JobKey struct {
	RunID int64  `db:"run_id"`
	Job   string `db:"job"`
}

// RecallOffers takes back the offers of some runs that no node has taken or is taking.
func (tx *Tx) RecallOffers(runIDs []int64) []JobKey {
	return changeAll[JobKey](tx, `WITH taken AS MATERIALIZED (SELECT run_id, job FROM offers WHERE run_id {in} {lock})
		DELETE FROM offers WHERE (run_id, job) IN (SELECT run_id, job FROM taken) RETURNING run_id, job`, runIDs)
}
