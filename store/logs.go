package store

// LogChunk is a row of logs: a piece of an attempt's log.
type LogChunk struct {
	RunID   int64  `db:"run_id"`
	Job     string `db:"job"`
	Attempt int    `db:"attempt"`
	// Offset counts all that the attempt wrote before Data, kept or not.
	Offset int64  `db:"byte_offset"`
	Data   []byte `db:"data"`
}

// A chunk is sent again, and may have grown, if its commit was in doubt.
var upsertLogs = newBulk("INSERT INTO logs ({columns}) {rows} ON CONFLICT (run_id, job, attempt, byte_offset) DO UPDATE SET {overwrite}", 4,
	"run_id bigint, job text, attempt bigint, byte_offset bigint, data bytea")

// AddLog stores a chunk.
func (tx *Tx) AddLog(c LogChunk) { tx.add(upsertLogs, c.RunID, c.Job, c.Attempt, c.Offset, c.Data) }

// TrimLog deletes an attempt's chunks that begin at or after from and before to.
func (tx *Tx) TrimLog(runID int64, job string, attempt int, from, to int64) {
	tx.exec("DELETE FROM logs WHERE run_id = ? AND job = ? AND attempt = ? AND byte_offset >= ? AND byte_offset < ?",
		runID, job, attempt, from, to)
}
