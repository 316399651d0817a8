package store

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/workflowd/workflowd/internal/testdb"
)

// A repeated keyed start, on any node, is such a transaction.
func TestTransactionThatOnlyReadsWaitsForTheStandbyToHaveWhatItSaw(t *testing.T) {
	primary := testdb.NewServer(t)
	db, err := primary.NewDatabase()
	check(t, err)
	s := opened(t, db)
	joined(t, s)
	check(t, primary.Set("synchronous_standby_names", "*"))
	transact(t, opened(t, db+"&synchronous_commit=local"), func(tx *Tx) { addEnded(tx, epoch, 1) })

	s.cluster.hangUp() // The server has restarted.
	read := func() error {
		tx, err := s.Begin()
		check(t, err)
		same(t, "the run's workflow", tx.Run(1).Workflow, "w")
		return tx.Commit()
	}
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		for c, cancelled := client(t, db), []bool(nil); len(cancelled) == 0 && t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			if err := c.Select(&cancelled, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"); err != nil {
				return
			}
		}
	})
	if err := read(); !errors.Is(err, errNotReplicated) {
		t.Fatalf("with no standby the transaction gave %v", err)
	}
	cancelling.Wait()

	primary.NewStandby(t)
	joined(t, s)
	check(t, read())
}

// The connections outlive the demotion, as they do behind a pooler.
func TestOpenConnectionsLeaveADemotedServer(t *testing.T) {
	first, second := testdb.NewServer(t), testdb.NewServer(t)
	db, err := first.NewDatabase()
	check(t, err)
	other, err := second.NewDatabase()
	check(t, err)
	withOneRun(t, other)
	s := opened(t, testdb.OnHosts(db, first, second))
	transact(t, s, func(*Tx) {})
	same(t, "the first server's runs", rowCount(t, s.Reader, "runs"), 0)
	listening, ended := make(chan struct{}, 1), make(chan error)
	go func() { ended <- s.Listen(t.Context(), 1, func(News) { listening <- struct{}{} }) }()
	<-listening

	execute(t, db, "ALTER SYSTEM SET default_transaction_read_only = on")
	execute(t, db, "SELECT pg_reload_conf()")
	for err == nil {
		tx, _ := s.Begin()
		tx.AddAudit(Audit{At: epoch})
		err = tx.Commit()
	}
	failsWith(t, <-ended, "canceled")
	transact(t, s, func(tx *Tx) { addEnded(tx, epoch, 1) })
	same(t, "the runs that are read", rowCount(t, s.Reader, "runs"), 2)
}
