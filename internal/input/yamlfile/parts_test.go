package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

// inParts parses content as if it were large, cut wherever it can be.
func inParts(content string) (root node, parts int, problems string) {
	report := &Report{}
	c := converter{tree: &tree{report: report}, anchors: map[*yaml.Node]anchor{}, content: []byte(content)}
	all := cut(c.content, 0)
	root, err := c.convertParts(all)
	return root, len(all), describe(report, err)
}

func describe(report *Report, err *refusal) string {
	if err != nil {
		report.Addf(err.line, "%s", err.message)
	}
	if report.Err() == nil {
		return ""
	}
	return report.Err().Error()
}

func TestAFileMeansTheSameInParts(t *testing.T) {
	const content = "%YAML 1.1\n---\n# A comment\nx-a: &a {k: 1, j2: 2}\nx-b: &b\n  j3: 3\n  j9: 9\ndescription: |+\n  a: b\n  c: d\n\n" +
		"jobs: # all\r\n  j1: &j\r\n    run: |\n      a: b\n\n  <<: *a\n  'j 2':\n  - *j\n  - [a,\n    b]\n# Another\n  j2: {<<: *a,\n    l: 2\n  }\n" +
		"  j4: \"a\n    b: c\"\n  <<: *b\n  j3: own\n-odd: 1\nschedule:\n- a: 1\n  b: 2\n<<: *a\nk: last\n---\n"
	whole, err := parseYAML([]byte(content), &tree{report: &Report{}})
	got, parts, problems := inParts(content)
	if err != nil || problems != "" || parts < 10 || !reflect.DeepEqual(got, whole) {
		t.Errorf("in %d parts: %s\n%+v\nwhole: %v\n%+v", parts, problems, got, err, whole)
	}
}

func TestProblemsInPartsKeepTheirLines(t *testing.T) {
	const head = "a: 1\njobs:\n  b: 1\n  c: 1\n  d: 1\n"
	for tail, want := range map[string]string{
		"  b: 2\n":           `:6: the key "b" is repeated (it is first on line 3)`,
		"a: 2\n":             `:6: the key "a" is repeated (it is first on line 1)`,
		"  e: ! test -e x\n": ":6: ! begins a YAML tag",
		"  e: a: b\n":        ":6: not valid YAML",
		"---\n[a]\n":         ":6: a second document",
	} {
		if _, _, got := inParts(head + tail); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", tail, got, want)
		}
	}
}

func TestNoCutChangesWhatAFileMeans(t *testing.T) {
	indents := rapid.SampledFrom([]string{"", "", "  ", "  ", "  ", "    "})
	lines := rapid.SampledFrom([]string{"K:", "K:", "K: v", "K: v", "K: v", "K: |", "K: &a", "K: *a", "<<: *a", "<<:", `K: "v`, `K: v"`, "K: [", "]", "- K: v", "v", "# v", "", "? K", ": v", "---"})
	rapid.Check(t, func(t *rapid.T) {
		content := "top:\n  first: 1\n"
		for i := range rapid.IntRange(1, 6).Draw(t, "lines") {
			content += indents.Draw(t, "indent") + strings.ReplaceAll(lines.Draw(t, "line"), "K", fmt.Sprint("k", i)) + "\n"
		}
		report := &Report{}
		whole, err := parseYAML([]byte(content), &tree{report: report})
		if got, _, problems := inParts(content); problems == "" && (describe(report, err) != "" || !reflect.DeepEqual(got, whole)) {
			t.Fatalf("%s\nin parts: %+v\nwhole: %v %+v", content, got, err, whole)
		}
	})
}

func TestOnlyWhatCannotBeCutIsRefused(t *testing.T) {
	marks := `"` + strings.Repeat(",", maxPartMarks/3) + `"`
	block := fmt.Sprintf("x-a:\n  a: %s\n  b: %[1]s\n  c: %[1]s\n  d: %[1]s\ne: 1\n", marks)
	if got := asJSON(t, "f.yaml", block); got != `{"e":1}` {
		t.Errorf("got %.300s", got)
	}
	for _, content := range []string{fmt.Sprintf("x-a: [%s, %[1]s, %[1]s]\n", marks), strings.ReplaceAll(block, ",", "#")} {
		if got := asJSON(t, "f.yaml", content); !strings.Contains(got, "600,000") {
			t.Errorf("got %.300s", got)
		}
	}
}
