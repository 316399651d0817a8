package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/workflowd/workflowd/store"
)

// A log keeps its start and its end, which with one chunk of slack come to 16 MiB.
const (
	logHead  = 14 << 20
	logTail  = 2<<20 - logChunk
	logChunk = 64 << 10
	// logBuffer is how much of the start may wait for a commit before the job does.
	logBuffer = 1 << 20
	logDelay  = 200 * time.Millisecond
)

// attemptLog takes what a job prints, and hands it to the commit loop. Within the
// start of the log a job that outruns the database waits for it. Past that, only
// the latest bytes are kept, so it costs bounded memory and never waits.
type attemptLog struct {
	execution *execution

	mu sync.Mutex
	// pending is the bytes from the offset from up to size, not yet committed.
	pending    []byte
	from, size int64
	// given is how far the transaction givenTo has been given the log.
	given     int64
	givenTo   *store.Tx
	scheduled bool
	closed    bool
	// saved is closed, and replaced, when a commit makes room.
	saved chan struct{}
}

func (l *attemptLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range slices.Chunk(p, logChunk) {
		for l.from < logHead && len(l.pending) >= logBuffer && !l.closed {
			l.waitForRoom()
		}
		if l.closed {
			break
		}
		l.pending, l.size = append(l.pending, piece...), l.size+int64(len(piece))
		if l.from >= logHead && len(l.pending) > 2*logTail {
			l.dropUntil(l.size - logTail)
		}
		l.schedule()
	}
	return len(p), nil
}

func (l *attemptLog) waitForRoom() {
	if l.saved == nil {
		l.saved = make(chan struct{})
		l.submit()
	}
	saved := l.saved
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-saved:
	case <-l.execution.scheduler.life.Done():
		l.close()
	}
}

func (l *attemptLog) schedule() {
	if !l.scheduled && !l.closed && len(l.pending) > 0 {
		l.scheduled = true
		time.AfterFunc(logDelay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.scheduled = false; !l.closed {
				l.submit()
			}
		})
	}
}

func (l *attemptLog) submit() {
	l.execution.scheduler.inbox.put(func(b *batch) { b.logs = append(b.logs, l) })
}

func (l *attemptLog) dropUntil(offset int64) {
	if offset > l.from {
		l.pending, l.from = l.pending[:copy(l.pending, l.pending[offset-l.from:])], offset
	}
}

func (l *attemptLog) wakeWriters() {
	if l.saved != nil {
		close(l.saved)
		l.saved = nil
	}
}

// close drops all later writes. What is pending goes with the outcome.
func (l *attemptLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wakeWriters()
}

// unsaved returns a copy of what tx has yet to be given, and its offset.
func (l *attemptLog) unsaved(tx *store.Tx) (data []byte, from int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.from >= logHead {
		l.dropUntil(l.size - logTail)
	}
	from = l.from
	if l.givenTo == tx {
		from = max(from, l.given)
	}
	l.givenTo, l.given = tx, l.size
	return slices.Clone(l.pending[from-l.from:]), from
}

func (l *attemptLog) committed(until int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.givenTo = nil
	l.dropUntil(until)
	l.wakeWriters()
	l.schedule()
}

// saveLog writes what a log has pending, unless its attempt is stale, and returns
// the log's size.
func (st *state) saveLog(l *attemptLog) int64 {
	data, offset := l.unsaved(st.tx)
	size := offset + int64(len(data))
	if len(data) == 0 {
		return size
	}
	st.afterCommit(func() { l.committed(size) })
	if l.execution.vertex == nil {
		return size
	}
	info := &l.execution.info
	for chunk := range slices.Chunk(data, logChunk) {
		st.tx.AddLog(store.LogChunk{RunID: info.RunID, Job: info.Job, Attempt: info.Attempt, Offset: offset, Data: chunk})
		offset += int64(len(chunk))
	}
	if size-logTail > logHead {
		st.tx.TrimLog(info.RunID, info.Job, info.Attempt, logHead, size-logTail)
	}
	return size
}
