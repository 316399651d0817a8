package progress

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/job"
)

// screen is as much of a terminal as the panel needs.
type screen struct{ rows []string }

var (
	eraseRows = regexp.MustCompile(`^\r\x1b\[(\d+)A\x1b\[J`)
	wrapping  = strings.NewReplacer("\x1b[?7l", "", "\x1b[?7h", "")
)

func (s *screen) Write(p []byte) (int, error) {
	written := string(p)
	if erase := eraseRows.FindStringSubmatch(written); erase != nil {
		up, _ := strconv.Atoi(erase[1])
		s.rows, written = s.rows[:len(s.rows)-up], written[len(erase[0]):]
	}
	for line := range strings.Lines(wrapping.Replace(written)) {
		s.rows = append(s.rows, strings.TrimSuffix(line, "\n"))
	}
	return len(p), nil
}

func (s *screen) expect(t *testing.T, patterns ...string) {
	t.Helper()
	if all := strings.Join(s.rows, "\n"); !regexp.MustCompile(`\A` + strings.Join(patterns, `\n`) + `\z`).MatchString(all) {
		t.Fatalf("the screen is\n%s\nand should match\n%s", all, strings.Join(patterns, "\n"))
	}
}

func liveDisplay(rows, jobs int) (*Display, *screen) {
	s := &screen{}
	d := NewDisplay(s, Style{Live: true, Rows: func() int { return rows }})
	d.root, d.panel = 1, newPanel()
	d.panel.stored = inspect.Progress{Jobs: jobs}
	return d, s
}

func started(name string, ago time.Duration) engine.Event {
	return engine.Event{Kind: engine.JobStarted, RunID: 1, Job: name, Attempt: 1, At: time.Now().Add(-ago)}
}

func ended(name string, status job.Status, cause string) engine.Event {
	return engine.Event{Kind: engine.JobEnded, RunID: 1, Job: name, Attempt: 1, Status: status, Error: cause, Duration: 1500 * time.Millisecond}
}

func TestPanelStaysBelowTheLines(t *testing.T) {
	d, s := liveDisplay(24, 4)
	waiting := engine.Event{Kind: engine.JobWaiting, RunID: 2, Workflow: "child", Job: "approve", State: "signal", At: time.Now().Add(-9 * time.Hour)}
	d.show([]engine.Event{waiting, started("b", time.Hour), started("a", 2*time.Hour)}, 0)
	s.expect(t, ` +2h00m running +a`, ` +1h00m running +b`, ` +9h00m waiting for a signal child \(run 2\): approve`, `\[-{20}\] 0/4 jobs, .*`)

	d.show([]engine.Event{ended("a", job.Failed, "exit code 1:\n\x1b[2Jgone")}, 0)
	fmt.Fprintln(d, "a message")
	lines := []string{`\S+ failed +a \(1.5s\): exit code 1:`, `    \\x1b\[2Jgone`, `a message`}
	s.expect(t, append(lines, `.* running +b`, `.*approve`, `\[#{5}-{15}\] 1/4 jobs, 1 failed, .*`)...)

	d.update(func() { d.panel.closed = true })
	s.expect(t, lines...)
}

func TestLargeRunFitsTheTerminal(t *testing.T) {
	d, s := liveDisplay(5, 2000)
	var events []engine.Event
	for i := range 2000 {
		events = append(events, started(strconv.Itoa(i), time.Duration(i)*time.Minute))
	}
	d.show(events, 0)
	s.expect(t, `.* running +1999`, `.* running +1998`, ` +and 1,998 more`, `.* 0/2,000 jobs.*`)

	for i := range events {
		events[i] = ended(strconv.Itoa(i), job.Succeeded, "")
	}
	events[1999] = ended("1999", job.Failed, "last")
	d.show(events, 0)
	s.expect(t, `(\S+ succeeded .*\n){200}\(from here on, only failures are listed\)`, `\S+ failed +1999 .*: last`, `\[#{20}\] 2,000/2,000 jobs.*`)
}

func TestQueueCountsWhatAStalledReaderMisses(t *testing.T) {
	q := newQueue(func(e *engine.Event) bool { return e.Kind == engine.RunEnded })
	commit := engine.Commit{Events: []engine.Event{{Kind: engine.RunEnded}, {Kind: engine.JobStarted}}}
	stalled, resume := make(chan struct{}, 1), make(chan struct{})
	var handled, dropped int
	stop := q.drain(func(events []engine.Event, missed int) {
		if handled == 0 {
			stalled <- struct{}{}
			<-resume
		}
		handled, dropped = handled+len(events), dropped+missed
	})
	q.put(commit)
	<-stalled
	for range backlog + 7 {
		q.put(commit)
	}
	close(resume)
	if stop(); handled != backlog+1 || dropped != 7 {
		t.Errorf("%d events were handled and %d dropped", handled, dropped)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 999 * time.Millisecond: "999ms", 59990 * time.Millisecond: "59.9s",
		125 * time.Second: "2m05s", 47*time.Hour + 5*time.Minute: "47h05m", 52 * time.Hour: "2d4h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}
