package store

import (
	"context"
	"slices"

	"github.com/jmoiron/sqlx"
)

// Tx is the one write transaction of a database.
type Tx struct {
	// Incoming is what other nodes committed since this Store's last Tx.
	Incoming Changes
	// Lost is true if some of that is unknown, so that all must be read afresh.
	Lost bool
	// Now is the database's clock when the lock was granted, or zero on SQLite.
	Now Time
	// Publish makes the commit tell other nodes what it changed. A node that was
	// not told finds its next Tx Lost.
	Publish bool
	// Unacknowledged says that no answer rests on this commit. SQLite's files may
	// then be checked a few milliseconds later, after another.
	Unacknowledged bool

	store  *Store
	ctx    context.Context
	cancel context.CancelFunc
	err    error
	wrote  bool

	// Rows that change often in one transaction are read when they are sent.
	runs      []*Run
	tasks     []*Task
	schedules []*Schedule
	batches   []batch
	unsent    []statement
	// size is about how many bytes have been written, of which sent have left the buffer.
	size, sent int

	lastRunID int64
	newRuns   bool
	keys      map[Key]keyed
	outgoing  Changes
}

// batch is the rows gathered for a bulk statement.
type batch struct {
	bulk *bulk
	rows []any
}

// Begin waits to become the writer.
func (s *Store) Begin() (*Tx, error) {
	tx := &Tx{store: s, lastRunID: -1}
	tx.ctx, tx.cancel = s.writer.bound()
	if err := s.writer.begin(tx.ctx, tx); err != nil {
		tx.cancel()
		return nil, s.wrap(err)
	}
	return tx, nil
}

// Commit makes the writes durable and ends the transaction. It returns the first
// error that the transaction met.
func (tx *Tx) Commit() error {
	defer tx.cancel()
	if tx.newRuns {
		tx.exec("UPDATE engine SET last_run_id = ?", tx.lastRunID)
	}
	tx.seal()
	switch {
	case tx.err != nil:
		tx.store.writer.rollback(tx.ctx)
	case !tx.wrote:
		tx.err = tx.store.writer.confirm(tx.ctx)
	default:
		tx.err = tx.store.writer.commit(tx.ctx, tx, tx.unsent)
	}
	return tx.Err()
}

// Err returns the first error so far.
func (tx *Tx) Err() error { return tx.store.wrap(tx.err) }

// Fail makes the transaction fail with err, unless it already has.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Wrote reports whether a committed transaction changed anything.
func (tx *Tx) Wrote() bool { return tx.wrote }

// exec queues a statement after everything queued so far.
func (tx *Tx) exec(query string, args ...any) {
	tx.seal()
	tx.unsent, tx.wrote = append(tx.unsent, tx.store.bind(query, args)), true
}

// add queues one row of a bulk statement.
func (tx *Tx) add(b *bulk, row ...any) {
	i := slices.IndexFunc(tx.batches, func(queued batch) bool { return queued.bulk == b })
	if i < 0 {
		i, tx.batches = len(tx.batches), append(tx.batches, batch{bulk: b})
	}
	tx.batches[i].rows = append(tx.batches[i].rows, row...)
	size := 0
	for _, value := range row {
		switch value := value.(type) {
		case JSON:
			size += len(value)
		case Text:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	tx.grow(size)
}

const (
	// rowSize is about what a buffered row takes apart from its long values.
	rowSize = 512
	// maxBuffered keeps a transaction from holding, or sending, all its rows at once.
	maxBuffered = 4 << 20
	// maxPublished is the size of a transaction past which other nodes are told
	// only that it happened, and read the tables themselves.
	maxPublished = 64 << 20
)

// grow counts a buffered row, and sends the buffer if it is full.
func (tx *Tx) grow(size int) {
	tx.size += rowSize + size
	if tx.size-tx.sent > maxBuffered {
		tx.flush()
	}
}

// journals reports whether rows are being kept for other nodes to take in.
func (tx *Tx) journals() bool { return tx.Publish && tx.size <= maxPublished }

// seal turns the buffered rows into statements. The rows that were put go
// first, so that one put and then deleted stays deleted.
func (tx *Tx) seal() {
	batches := append(slices.Concat(tx.sealRuns(), tx.sealTasks(), tx.sealSchedules()), tx.batches...)
	tx.batches = nil
	for _, b := range batches {
		if len(b.rows) > 0 {
			tx.unsent, tx.wrote = append(tx.unsent, tx.store.dialect.expand(b.bulk, b.rows)...), true
		}
	}
}

func (tx *Tx) flush() {
	tx.seal()
	if tx.err == nil && len(tx.unsent) > 0 {
		tx.err = tx.store.writer.send(tx.ctx, tx.unsent)
	}
	tx.unsent, tx.sent = nil, tx.size
}

// selectAll returns the rows of a query, which sees the transaction's writes.
func selectAll[T any](tx *Tx, query string, args ...any) []T {
	tx.flush()
	return peekAll[T](tx, query, args...)
}

// peekAll is selectAll for a query that need not see the buffered writes.
func peekAll[T any](tx *Tx, query string, args ...any) []T {
	return scanAll[T](tx, tx.store.bind(query, args))
}

func scanAll[T any](tx *Tx, s statement) []T {
	if tx.err != nil {
		return nil
	}
	var rows []T
	if tx.err = sqlx.SelectContext(tx.ctx, tx.store.writer.conn(), &rows, s.query, s.args...); tx.err != nil {
		return nil
	}
	return rows
}

// first returns the first row, or the zero T.
func first[T any](rows []T) (row T) {
	if len(rows) > 0 {
		return rows[0]
	}
	return row
}
