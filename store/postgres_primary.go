package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var errNotPrimary = errors.New("the server is a standby or is read-only, and a scheduler uses only a primary")

func requirePrimary(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if err == nil && string(results[0].Rows[0][0]) == "on" {
		return errNotPrimary
	}
	return err
}

// primary keeps a scheduler's connections on the server that takes its writes.
//
// Each is checked as it is made. It may outlive its server's demotion, as it does
// behind a pooler, but the writer's connection then fails, and that ends the
// others' term. So no read pays for a check, and none that follows a commit goes
// to a server which lacks it.
type primary struct {
	mu   sync.Mutex
	term context.Context
	end  context.CancelFunc
}

const termKey = "term"

func newPrimary() *primary {
	p := &primary{end: func() {}}
	p.doubt()
	return p
}

// doubt retires every connection made so far.
func (p *primary) doubt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.term, p.end = context.WithCancel(context.Background())
}

// current ends at the next doubt.
func (p *primary) current() context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.term
}

func (p *primary) admit(ctx context.Context, conn *pgconn.PgConn) error {
	conn.CustomData()[termKey] = p.current()
	return requirePrimary(ctx, conn)
}

// recheck is called as a pool lends a connection again.
func (p *primary) recheck(_ context.Context, conn *pgx.Conn) error {
	if conn.PgConn().CustomData()[termKey] != p.current() {
		return driver.ErrBadConn
	}
	return nil
}
