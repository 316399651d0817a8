// Package pgproxy stands between a client and a PostgreSQL server, as a network
// would. It delays all traffic, counts round trips, and can freeze its client in
// the middle of a transaction. Give each node a proxy of its own.
//
// It reads the protocol, so its connections have no TLS.
package pgproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Proxy listens on a free port of the loopback interface.
type Proxy struct {
	url              string
	network, address string
	oneWay           time.Duration
	listener         net.Listener
	// ctx ends when the proxy is closed.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sessions []*session
	trap     *trap
	// thawed is nil unless the proxy is frozen.
	thawed chan struct{}
}

// Start starts a proxy for the database at a postgres:// URL. Half of roundTrip
// passes on the way to the server, and half on the way back.
func Start(db string, roundTrip time.Duration) (*Proxy, error) {
	config, configErr := pgconn.ParseConfig(db)
	through, urlErr := url.Parse(db)
	if err := errors.Join(configErr, urlErr); err != nil {
		return nil, fmt.Errorf("the proxy needs a postgres:// URL: %w", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	parameters := through.Query()
	parameters.Del("host")
	parameters.Del("port")
	parameters.Set("sslmode", "disable")
	through.Host, through.RawQuery = listener.Addr().String(), parameters.Encode()

	p := &Proxy{url: through.String(), oneWay: roundTrip / 2, listener: listener}
	p.network, p.address = pgconn.NetworkAddress(config.Host, config.Port)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.running.Go(p.accept)
	return p, nil
}

// URL leads to the database through the proxy.
func (p *Proxy) URL() string { return p.url }

// Close cuts every connection.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close() // It fails only if it is closed already.
	p.running.Wait()
}

// Silence has the connections that are open lose all that is sent, in both
// directions, without closing. Later ones work.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		s.silent.Store(true)
	}
}

// RoundTrips returns a count for each connection that was ever made, in the order
// of their making. A client begins a round trip when it sends after having had an
// answer, so a pipeline is one, and a notification is none.
func (p *Proxy) RoundTrips() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := make([]int, len(p.sessions))
	for i, s := range p.sessions {
		counts[i] = s.roundTrips
	}
	return counts
}

// InTransaction reports whether the last answer on some connection left a transaction open.
func (p *Proxy) InTransaction() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.sessions, func(s *session) bool { return s.inTransaction })
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		s := newSession()
		p.mu.Lock()
		p.sessions = append(p.sessions, s)
		p.mu.Unlock()
		p.running.Go(func() { p.serve(s, client) })
	}
}

// serve hangs up on the client if the server is away.
func (p *Proxy) serve(s *session, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(p.ctx, p.network, p.address)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(p.ctx, func() { _, _ = client.Close(), server.Close() })()

	requests, answers := newWire(p.oneWay), newWire(p.oneWay)
	var both sync.WaitGroup
	both.Go(func() { requests.deliver(server, func([]byte) {}) })
	both.Go(func() { answers.deliver(client, func(data []byte) { p.noteAnswer(s, data) }) })
	both.Go(func() {
		defer answers.close()
		readAll(server, func(data []byte) {
			if !s.silent.Load() {
				answers.send(data)
			}
		})
	})
	readAll(client, func(data []byte) {
		if s.silent.Load() {
			return
		}
		passed := p.noteRequest(s, data)
		if requests.send(data[:passed]); passed < len(data) {
			p.awaitThaw()
			requests.send(data[passed:])
		}
	})
	p.awaitThaw()
	requests.close()
	both.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	s.inTransaction = false
}

func (p *Proxy) noteAnswer(s *session, data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.readAnswer(data)
}
