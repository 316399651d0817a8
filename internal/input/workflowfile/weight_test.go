package workflowfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASmallFileThatWouldTakeTooMuchMemoryIsRefused(t *testing.T) {
	for about, c := range map[string]struct{ head, job string }{
		"a shell that each command gets": {"shell: [" + strings.Repeat("a,", 10_000) + "a]", "{run: a}"},
		"text that grows when stored":    {`x-a: &a "` + strings.Repeat(`\a`, 10_000) + `"`, "{uses: noop, with: {a: *a}}"},
		"many small values":              {"x-a: &a {" + numbered(2000, "k%d: 1,") + "}", "{uses: noop, with: *a}"},
	} {
		for jobs, fits := range map[int]bool{2: true, 1000: false} {
			path := filepath.Join(t.TempDir(), "w.yaml")
			if err := os.WriteFile(path, []byte(c.head+"\njobs:\n"+numbered(jobs, "  j%d: "+c.job+"\n")), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := Load(path, Env{}); fits != (err == nil) || !fits && !strings.Contains(err.Error(), "over the limit of 400 MB") {
				t.Errorf("%s, in %d jobs: %v", about, jobs, err)
			}
		}
	}
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
