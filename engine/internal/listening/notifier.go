package listening

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/workflowd/workflowd/engine/internal/work"
	"github.com/workflowd/workflowd/listener"
	"github.com/workflowd/workflowd/store"
)

// However far a listener falls behind, this much of what it is owed about one
// workflow is in memory. The rest waits on disk.
const (
	mostCallLines = 256
	callLineSize  = 256 << 10
)

// Notifier makes each run's listener calls in order, and lets no run's wait for another's.
type Notifier struct {
	caller *Caller
	// wake has the commit loop ask for work.
	wake func()

	ctx     context.Context
	cancel  context.CancelFunc
	calling sync.WaitGroup

	mu        sync.Mutex
	workflows map[string]*callBacklog
	// finished has the rows whose calls have all been made, until they are deleted.
	finished []*owedCalls
	// idle, if someone waits for it, is closed when nothing is owed.
	idle chan struct{}
	// lastSeq is that of the last row that was stored. It belongs to the commit loop.
	lastSeq int64
}

// NewNotifier returns one that works until life ends.
func NewNotifier(life context.Context, caller *Caller, wake func()) *Notifier {
	n := &Notifier{caller: caller, wake: wake, workflows: map[string]*callBacklog{}}
	n.ctx, n.cancel = context.WithCancel(life)
	return n
}

// InMemory counts the calls that are owed and are not on disk alone.
func (n *Notifier) InMemory() (calls int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, b := range n.workflows {
		for _, line := range b.lines {
			for _, row := range line.waiting {
				calls += len(row.calls)
			}
		}
	}
	return calls
}

// owedCalls is a row of calls in memory.
type owedCalls struct {
	store.CallRow
	entry listener.Entry
	// calls is nil until the row's JSON has been read.
	calls []store.Call
	size  int
	// made is guarded by the notifier, and runs ahead of the row's Made.
	made int
}

// callBacklog is what is owed about one workflow's runs.
type callBacklog struct {
	lines map[int64]*callLine
	// behind is true if a run with no line may have rows on disk.
	behind bool
}

// callLine is one run's rows, from when they come into memory until they are deleted.
type callLine struct {
	// waiting has those that have calls left, and size counts all.
	waiting []*owedCalls
	size    int
	// full is true once a row has been left on disk, and so must all after it be.
	full bool
}

func (n *Notifier) backlogOf(workflow string) *callBacklog {
	b := n.workflows[workflow]
	if b == nil {
		b = &callBacklog{lines: map[int64]*callLine{}}
		n.workflows[workflow] = b
	}
	return b
}

// add takes rows that have just been stored, as far as there is room.
func (n *Notifier) add(rows []*owedCalls) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, row := range rows {
		b := n.backlogOf(row.Workflow)
		switch line := b.lines[row.RunID]; {
		case line != nil && (line.full || line.size >= callLineSize):
			line.full = true
		case line == nil && (b.behind || len(b.lines) >= mostCallLines):
			b.behind = true
		default:
			n.enqueue(b, row)
		}
	}
}

func (n *Notifier) enqueue(b *callBacklog, row *owedCalls) *callLine {
	line := b.lines[row.RunID]
	if line == nil {
		line = &callLine{}
		b.lines[row.RunID] = line
	}
	line.waiting, line.size = append(line.waiting, row), line.size+row.size
	if len(line.waiting) == 1 && n.ctx.Err() == nil {
		n.calling.Go(func() { n.call(b, line, row) })
	}
	return line
}

// FallBehind says that rows about a workflow's runs may be on disk alone.
func (n *Notifier) FallBehind(workflow string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.backlogOf(workflow)
	b.behind = true
	for _, line := range b.lines {
		line.full = true
	}
}

// fit returns the first rows that there is room for, and sets more if it leaves any out.
func (n *Notifier) fit(workflow string, rows []*owedCalls, more *bool) []*owedCalls {
	n.mu.Lock()
	defer n.mu.Unlock()
	room, size := mostCallLines-len(n.backlogOf(workflow).lines), 0
	for i, row := range rows {
		if i == 0 || row.RunID != rows[i-1].RunID {
			room, size = room-1, 0
		}
		if room < 0 || size >= callLineSize {
			*more = true
			return rows[:i]
		}
		size += row.size
	}
	return rows
}

// refill takes rows that were read from disk. If there are more, the last run may have some.
func (n *Notifier) refill(workflow string, rows []*owedCalls, more bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.backlogOf(workflow)
	for i, row := range rows {
		n.enqueue(b, row).full = more && i == len(rows)-1
	}
	if b.behind = more; more {
		n.wake()
	}
	n.tidy(workflow)
}

// call works through a line, beginning with row. If an earlier process got nowhere with it, one of its
// calls may be what ends processes. Each is then recorded as it is made, so that Loads counts against that one alone.
func (n *Notifier) call(b *callBacklog, line *callLine, row *owedCalls) {
	wary := row.Loads > 0
	if row.Loads >= work.MaxInterruptions {
		n.caller.recordMade(n.ctx, row, row.made+1, false)
	}
	for index := row.made; row != nil; {
		last, err := n.caller.deliver(n.ctx, row, index)
		if err != nil {
			return
		} else if wary {
			n.caller.recordMade(n.ctx, row, index+1, last)
		}
		n.mu.Lock()
		if index++; !last {
			row.made = index
		} else if n.finished, line.waiting = append(n.finished, row), line.waiting[1:]; len(line.waiting) > 0 {
			row = line.waiting[0]
			index = row.made
		} else if row = nil; line.full || b.behind || n.idle != nil {
			// Otherwise the rows' deletion rides in the next commit, and costs no sync.
			n.wake()
		}
		n.mu.Unlock()
	}
}

// callWork is what the notifier needs of a transaction.
type callWork struct {
	finished []*owedCalls
	// begun has how many calls have been made of rows that have some left.
	begun map[*owedCalls]int
	// behind has the workflows that have rows on disk and room for them, each
	// with the runs that have lines.
	behind map[string][]int64
}

func (n *Notifier) work(withBegun bool) (w callWork) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.workflows) == 0 {
		return w
	}
	w = callWork{finished: slices.Clip(n.finished), begun: map[*owedCalls]int{}, behind: map[string][]int64{}}
	for workflow, b := range n.workflows {
		if b.behind && len(b.lines) <= mostCallLines/2 && n.ctx.Err() == nil {
			w.behind[workflow] = slices.Collect(maps.Keys(b.lines))
		}
		if !withBegun {
			continue
		}
		for _, line := range b.lines {
			if len(line.waiting) > 0 && line.waiting[0].made > line.waiting[0].Made {
				w.begun[line.waiting[0]] = line.waiting[0].made
			}
		}
	}
	return w
}

// recorded forgets the work that a transaction has committed.
func (n *Notifier) recorded(w callWork) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.finished = slices.Clone(n.finished[len(w.finished):])
	for row, made := range w.begun {
		row.Made = made
	}
	for _, row := range w.finished {
		b := n.workflows[row.Workflow]
		line := b.lines[row.RunID]
		if line.size -= row.size; line.size > 0 {
			continue
		}
		delete(b.lines, row.RunID)
		if b.behind = b.behind || line.full; b.behind {
			n.wake()
		}
		n.tidy(row.Workflow)
	}
}

func (n *Notifier) tidy(workflow string) {
	if b := n.workflows[workflow]; len(b.lines) == 0 && !b.behind {
		delete(n.workflows, workflow)
	}
	if len(n.workflows) == 0 && n.idle != nil {
		close(n.idle)
		n.idle = nil
	}
}

// WhenIdle returns a channel that is closed once nothing is owed.
func (n *Notifier) WhenIdle() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.workflows) == 0 {
		idle := make(chan struct{})
		close(idle)
		return idle
	}
	if n.idle == nil {
		n.idle = make(chan struct{})
	}
	n.wake()
	return n.idle
}

// Stop leaves the calls that are still owed to the next scheduler.
func (n *Notifier) Stop() {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.calling.Wait()
}
