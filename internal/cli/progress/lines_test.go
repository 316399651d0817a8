package progress

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/internal/inspect"
)

func TestLines(t *testing.T) {
	piece := func(job string, attempt int, text string) inspect.LogPiece {
		return inspect.LogPiece{Job: job, Attempt: attempt, Text: text}
	}
	long := strings.Repeat("x", longestLine)
	for name, c := range map[string]struct {
		bare   string
		pieces []inspect.LogPiece
		want   string
	}{
		"jobs do not break into each other's lines": {
			pieces: []inspect.LogPiece{piece("a", 1, "one\ntw"), piece("b", 1, "un\ndeux"), piece("a", 1, "o\n")},
			want:   "a | one\nb | un\na | two\nb | deux\n",
		},
		"a line that never ends is broken": {
			pieces: []inspect.LogPiece{piece("a", 1, long), piece("a", 1, "y\n")},
			want:   "a | " + long + "\na | y\n",
		},
		"a gap is named": {
			pieces: []inspect.LogPiece{piece("a", 1, "start"), {Job: "a", Attempt: 1, Omitted: 2000, Text: "end\n"}},
			want:   "a | start\na | [2,000 bytes left out]\na | end\n",
		},
		"one job's log is left as it is, and its items are named": {
			bare:   "a",
			pieces: []inspect.LogPiece{piece("a[0]", 1, "item\n"), piece("a", 1, "fir"), piece("a", 1, "st"), piece("a", 2, "second")},
			want:   "a[0] | item\nfirst\n--- attempt 2 ---\nsecond",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			lines := Lines{W: &got, Bare: c.bare}
			for _, p := range c.pieces {
				if err := lines.Add(p); err != nil {
					t.Fatal(err)
				}
			}
			if err := lines.Flush(); err != nil || got.String() != c.want {
				t.Errorf("got %.200q (%v), want %.200q", got.String(), err, c.want)
			}
		})
	}
}
