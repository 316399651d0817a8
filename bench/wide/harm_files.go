package wide

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/workflowd/workflowd/bench/report"
)

// costlyFile is a head, as many parts as fit the size, and a tail. A # in the part stands for its number.
type costlyFile struct {
	about, name, head, part, tail string
	// most bounds the parts, to stay within a limit that would refuse the file unread.
	most int
}

const oneJob = "jobs: {a: {uses: noop}}\n"

var costly = []costlyFile{
	{"tiny list items", "w.yaml", oneJob + "x-a: [", "a,", "a]", 2_499_000},
	{"keys with no values", "w.yaml", oneJob + "x-a: {", "k#,", "a}", 2_499_000},
	{"anchored keys and values", "w.yaml", oneJob + "x-a:\n", " &# k#: &v b\n", "", 2_499_000},
	{"comments", "w.yaml", oneJob + "x-a:\n", "- a #\n", "", 1_249_000},
	{"nested lists", "w.yaml", oneJob + "x-a:\n", "- " + strings.Repeat("[", 90) + strings.Repeat("]", 90) + "\n", "", 27_000},
	{"one long text", "w.yaml", oneJob + "description: \"", `\L`, `"`, 0},
	{"aliases of a large value", "w.yaml", "x-a: &a {v: [" + strings.Repeat("1,", 9) + "1]}\njobs:\n", " j#: {uses: noop, with: *a}\n", "", 199_000},
	{"jobs with many keys", "w.yaml", "jobs:\n", " j#: {run: a, env: {A: b}, retry: 2, timeout: 1s, with: {a: 1}}\n", "", 199_000},
	{"unknown keys", "w.yaml", oneJob, "k#: a\n", "", 2_499_000},
	{"tiny JSON values", "w.json", `{"jobs": {"a": {"uses": "noop"}}, "x-a": [`, "[],", "0]}", 0},
	{"JSON jobs", "w.json", `{"jobs": {`, `"j#":{"uses":"noop"},`, `"a":{"uses":"noop"}}}`, 0},
	{"pools", "config", "pools:\n", " p#: {slots: 1}\n", "", 800_000},
}

func (c costlyFile) text(scale float64) string {
	var text strings.Builder
	text.WriteString(c.head)
	for i := 0; float64(text.Len()) < scale*(32<<20-1000) && (c.most == 0 || float64(i) < scale*float64(c.most)); i++ {
		if before, after, numbered := strings.Cut(c.part, "#"); numbered && after != "\n" {
			text.WriteString(before + strings.ReplaceAll("#"+after, "#", fmt.Sprint(i)))
		} else {
			text.WriteString(c.part)
		}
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
		r.figure("the daemon's peak memory", b.peakMB(), "MB", report.AtMost(500))
		b.stop(syscall.SIGKILL)
	}
}
