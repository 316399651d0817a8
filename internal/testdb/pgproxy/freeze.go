package pgproxy

import "context"

// Moment is a point in a transaction at which a client can freeze.
type Moment int

// The moments.
const (
	// BetweenRequests is when a transaction is open and the server waits for its
	// next request. A client that sends each transaction whole has no such moment.
	BetweenRequests Moment = iota
	// BeforeCommit is inside the message that would end a request or commit it. The
	// server has run the statements before it, and its idle timeouts do not apply.
	BeforeCommit
)

// trap is a freeze that waits for its moment.
type trap struct {
	moment Moment
	sprung chan struct{}
}

// FreezeAt returns once some connection has come to a moment. From then until
// [Proxy.Thaw], nothing more that the client sends on any connection reaches the
// server. If ctx ends first, it returns false and nothing is frozen.
func (p *Proxy) FreezeAt(ctx context.Context, moment Moment) bool {
	t := &trap{moment, make(chan struct{})}
	p.mu.Lock()
	p.trap = t
	p.mu.Unlock()
	select {
	case <-t.sprung:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = nil
	return p.thawed != nil
}

// Thaw sends on what a freeze held back.
func (p *Proxy) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed != nil {
		close(p.thawed)
		p.thawed = nil
	}
}

func (p *Proxy) awaitThaw() {
	p.mu.Lock()
	thawed := p.thawed
	p.mu.Unlock()
	if thawed != nil {
		select {
		case <-thawed:
		case <-p.ctx.Done():
		}
	}
}

// noteRequest returns how much of what a client has sent may pass now.
func (p *Proxy) noteRequest(s *session, data []byte) (passed int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waitedFor := s.inTransaction && s.answered
	commitEnd := s.readRequest(data)
	switch {
	case p.thawed != nil:
		return 0
	case p.trap == nil:
		return len(data)
	case p.trap.moment == BetweenRequests && waitedFor:
		passed = 0
	case p.trap.moment == BeforeCommit && commitEnd > 0:
		passed = commitEnd - 1
	default:
		return len(data)
	}
	close(p.trap.sprung)
	p.trap, p.thawed = nil, make(chan struct{})
	return passed
}
