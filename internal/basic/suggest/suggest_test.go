package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"a", "name", "extracts", "extract", "提取数据", "Load"}
	for word, want := range map[string]string{
		"extrct": "extract", "naem": "name", "LOAD": "Load", "提取数剧": "提取数据", "A": "a",
		"b": "", "": "", "publish": "", "needs": "",
	} {
		if got := nearestTo(word, candidates); got != want {
			t.Errorf("nearestTo(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestNearestBoundsItsWork(t *testing.T) {
	word, near := strings.Repeat("a", 200), strings.Repeat("a", 199)
	far := slices.Repeat([]string{strings.Repeat("b", 200)}, 100_000)
	if got := nearestTo(word, append(far, near)); got != "" {
		t.Error("the search went on through 100,000 long names")
	}
	if got := nearestTo(word, append([]string{near}, far...)); got != near {
		t.Errorf("the best so far was lost: got %q", got)
	}
}
