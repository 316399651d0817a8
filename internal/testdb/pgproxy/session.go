package pgproxy

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"
)

// The kinds of message that the proxy looks at.
const (
	// From the client.
	parseMessage = 'P'
	bindMessage  = 'B'
	queryMessage = 'Q'
	syncMessage  = 'S'
	// From the server.
	readyMessage        = 'Z'
	notificationMessage = 'A'
)

// session is what a connection's messages have told.
type session struct {
	silent            atomic.Bool
	requests, answers framer
	// commits has the names of the prepared statements that are COMMIT.
	commits       map[string]bool
	roundTrips    int
	answered      bool
	inTransaction bool
}

func newSession() *session {
	// The first message lacks the byte for its kind, so it is given one.
	return &session{requests: framer{head: []byte{0}}, commits: map[string]bool{}, answered: true}
}

// readRequest returns where in data the first message that may commit ends, or zero.
func (s *session) readRequest(data []byte) (commitEnd int) {
	if s.answered {
		s.roundTrips, s.answered = s.roundTrips+1, false
	}
	s.requests.read(data, func(kind byte, body []byte, end int) {
		first, rest, _ := bytes.Cut(body, []byte{0})
		second, _, _ := bytes.Cut(rest, []byte{0})
		switch {
		case kind == parseMessage && isCommit(second):
			s.commits[string(first)] = true
		case kind == parseMessage:
			delete(s.commits, string(first))
		case commitEnd > 0:
		case kind == syncMessage, kind == bindMessage && s.commits[string(second)], kind == queryMessage && isCommit(first):
			commitEnd = end
		}
	})
	return commitEnd
}

func isCommit(statement []byte) bool { return bytes.EqualFold(statement, []byte("COMMIT")) }

func (s *session) readAnswer(data []byte) {
	s.answers.read(data, func(kind byte, body []byte, _ int) {
		s.answered = s.answered || kind != notificationMessage
		if kind == readyMessage {
			s.inTransaction = string(body) != "I"
		}
	})
}

const (
	// headerSize is a byte for the kind, and four for a length that includes them.
	headerSize = 5
	// headSize has room for a statement's name and the start of its text.
	headSize = 160
)

// framer finds the messages in a stream that comes in pieces of any size.
type framer struct {
	// head is the start of the current message, and lacking how much of its body is still to come.
	head    []byte
	lacking int
}

// read calls found for each message that ends in data, with the start of its body.
func (f *framer) read(data []byte, found func(kind byte, body []byte, end int)) {
	for at := 0; at < len(data); {
		if len(f.head) < headerSize {
			n := min(headerSize-len(f.head), len(data)-at)
			if f.head, at = append(f.head, data[at:at+n]...), at+n; len(f.head) < headerSize {
				return
			}
			f.lacking = max(0, int(binary.BigEndian.Uint32(f.head[1:]))-4)
		}
		n := min(f.lacking, len(data)-at)
		f.head = append(f.head, data[at:at+min(n, headSize-len(f.head))]...)
		if at, f.lacking = at+n, f.lacking-n; f.lacking == 0 {
			found(f.head[0], f.head[headerSize:], at)
			f.head = f.head[:0]
		}
	}
}
