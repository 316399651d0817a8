package wide

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/workflowd/workflowd/bench/report"
)

// costlyFile is a head, as many parts as fit the size, and a tail. A # in the part stands for its
// number, and a % for a #.
type costlyFile struct {
	about, name, head, part, tail string
	// most bounds the parts, to stay within a limit that would refuse the file unread.
	most int
}

const oneJob = "jobs: {a: {uses: noop}}\n"

var costly = []costlyFile{
	{"tiny list items", "w.yaml", oneJob + "x-a: [", "a,", "a]", 599_000},
	{"keys with no values", "w.yaml", oneJob + "x-a: {", "k#,", "a}", 599_000},
	{"anchored keys and values", "w.yaml", oneJob + "x-a:\n", " &# k#: &v b\n", "", 199_000},
	{"commented keys", "w.yaml", oneJob + "x-a:\n", " k#: [a,b,c] %\n", "", 310_000},
	{"nested lists", "w.yaml", oneJob + "x-a:\n", " k#: " + strings.Repeat("[", 90) + strings.Repeat("]", 90) + "\n", "", 27_000},
	{"many keys and then one large value", "w.yaml", oneJob + "x-a:\n", " k#: a\n", "x-b: {" + strings.Repeat("a,", 270_000) + "}", 1_890_000},
	{"unknown keys", "w.yaml", oneJob, "k#: a\n", "", 2_499_000},
	{"one long text", "w.yaml", oneJob + "description: \"", `\L`, `"`, 8_200_000},
	{"one long script", "w.yaml", "jobs:\n a:\n  run: |\n", "   echo a line of a script\n", "", 0},
	{"a shell for each command", "w.yaml", "shell: [" + strings.Repeat("a,", 1000) + "a]\njobs:\n", " j#: {run: a}\n", "", 199_000},
	{"aliases of a large with", "w.yaml", "x-a: &a {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1, h: 1, i: 1}\njobs:\n", " j#: {uses: noop, with: *a}\n", "", 71_000},
	{"jobs with values", "w.yaml", "jobs:\n a: {uses: noop}\n", " j#: {uses: noop, needs: a, with: {n: 1}}\n", "", 180_000},
	{"commands with needs", "w.yaml", "jobs:\n a: {run: a}\n b: {run: b}\n", " j#: {run: ./step.sh #, needs: [a, b]}\n", "", 199_000},
	{"jobs with many keys", "w.yaml", "jobs:\n", " j#: {run: a, env: {A: b}, retry: 2, timeout: 1s, with: {a: 1}}\n", "", 92_000},
	{"tiny JSON values", "w.json", `{"jobs": {"a": {"uses": "noop"}}, "x-a": [`, "[],", "0]}", 2_999_000},
	{"JSON brackets", "w.json", `[`, "[[[[[]]]]],", "0]", 0},
	{"JSON arguments", "w.json", `{"jobs": {"a": {"run": [`, `"a#",`, `"a"]}}}`, 2_500_000},
	{"JSON variables", "w.json", `{"jobs": {"a": {"run": "a", "env": {`, `"A#":"b",`, `"A":"b"}}}}`, 880_000},
	{"JSON jobs", "w.json", `{"jobs": {`, `"j#":{"uses":"noop"},`, `"a":{"uses":"noop"}}}`, 0},
	{"pools", "config", "pools:\n", " p#: {}\n", "", 299_000},
}

func (c costlyFile) text(scale float64) string {
	var text strings.Builder
	text.WriteString(c.head)
	for i := 0; float64(text.Len()) < scale*float64(32<<20-1000-len(c.tail)) && (c.most == 0 || float64(i) < scale*float64(c.most)); i++ {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(c.part, "#", strconv.Itoa(i)), "%", "#"))
	}
	return text.String() + c.tail
}

func costlyFiles(r *rig) {
	for _, c := range costly {
		s := r.site()
		b := s.withBystander(0, "--config", s.write("config", "workers: 16\n"))
		text := c.text(min(1, r.Scale))
		s.write(c.name, text)
		b.beside(fmt.Sprintf("%s MB of %s", report.Number(float64(len(text))/1e6), c.about), func() {
			check(b.process.Process.Signal(syscall.SIGHUP))
			b.await(func() bool { return bytes.Count(must(os.ReadFile(b.log)), []byte("msg=loaded")) > 1 })
		})
		outcome := "loaded"
		if bytes.Contains(must(os.ReadFile(b.log)), []byte("a file did not load")) {
			outcome = "refused"
		}
		r.figure("the daemon's peak memory, having "+outcome+" it", b.peakMB(), "MB", report.AtMost(500))
		b.stop(syscall.SIGKILL)
	}
}
