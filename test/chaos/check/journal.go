package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/workflowd/workflowd/test/chaos/model"
)

// call is one call of a job's body, by its own account.
type call struct {
	model.Entry
	// end has no Verdict if the call never ended.
	end model.Entry
	// stale is true if it was given up while its node was paused or cut off, or
	// began after its node's death. It may then overlap whatever came after it.
	stale bool
}

func (k *call) String() string {
	return fmt.Sprintf("run %d: attempt %d of %s (daemon %d)", k.Run, k.Attempt, k.Job, k.Daemon)
}

func (c *checker) readJournals() error {
	files, err := os.ReadDir(c.Journals)
	if err != nil {
		return err
	}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(c.Journals, file.Name()))
		if err != nil {
			return err
		}
		// A process that was killed in a write may have left part of a line.
		for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
			var e model.Entry
			if err := json.Unmarshal(line, &e); err != nil {
				return fmt.Errorf("journal %s: %w: %s", file.Name(), err, line)
			}
			if e.Heard != "" {
				c.noteHearing(e)
			} else {
				c.note(e)
			}
		}
	}
	for _, r := range c.runs {
		for name, calls := range r.calls {
			slices.SortFunc(calls, func(a, b *call) int { return cmp.Or(a.Attempt-b.Attempt, a.Snoozes-b.Snoozes) })
			for _, k := range calls {
				k.stale = c.isStale(k, r.attempts[name][k.Attempt])
			}
		}
	}
	return nil
}

func (c *checker) note(e model.Entry) {
	r := c.runs[e.Run]
	if r == nil || r.spec(e.Job) == nil {
		c.broke(Durable, "job %s of run %d ran, but the database has no such job", e.Job, e.Run)
		return
	}
	var same *call
	for _, k := range r.calls[e.Job] {
		if k.Attempt == e.Attempt && k.Snoozes == e.Snoozes {
			same = k
		}
	}
	switch {
	case e.Verdict != "" && same != nil:
		same.end = e
		c.Seen["calls that ended in: "+string(e.Verdict)]++
	case e.Verdict != "":
		c.broke(RunsOnce, "%v: attempt %d of %s ended without beginning", r, e.Attempt, e.Job)
	case same != nil:
		c.broke(RunsOnce, "%v began twice", same)
		fallthrough
	default:
		r.calls[e.Job] = append(r.calls[e.Job], &call{Entry: e})
		c.Seen["calls"]++
	}
}

func (c *checker) isStale(k *call, a attempt) bool {
	if c.Workers[k.Daemon] == 0 {
		return true // A command takes its parent for its daemon, and this was an orphan.
	}
	givenUp := a.cutShort() || a.status == cancelled
	return givenUp && slices.ContainsFunc(c.Faults, func(f model.Fault) bool {
		return !f.Fatal && c.struck(f, k.Daemon, a.started, a.finished)
	})
}

// struck reports whether a fault could have cost a daemon an attempt that it held
// from one time to another. A lease may run out just after its node is back.
func (c *checker) struck(f model.Fault, daemon int, from, to instant) bool {
	return (f.Daemon == 0 || f.Daemon == daemon) && instantOf(f.From) <= to && (f.Fatal || instantOf(f.To).add(c.Lease) >= from)
}
