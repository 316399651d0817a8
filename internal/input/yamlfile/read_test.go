package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// asJSON reads a file, and returns its tree as JSON or else its problems.
func asJSON(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	top, report, _ := Read(path)
	if err := report.Err(); err != nil {
		return strings.ReplaceAll(err.Error(), path, "")
	}
	encoded, _ := top.JSON(1 << 20)
	return string(encoded)
}

func TestValuesStayAsTyped(t *testing.T) {
	for content, want := range map[string]string{
		"[1.10, 1e3, -0, 12345678901234567890123]":          `[1.10,1e3,-0,12345678901234567890123]`,
		"[007, 0x1F, 1_000, +1, .5, 1., .inf, 12:30]":       `["007","0x1F","1_000","+1",".5","1.",".inf","12:30"]`,
		"[no, on, 2027-01-18, 2027-02-30, <b>&]":            `["no","on","2027-01-18","2027-02-30","<b>&"]`,
		"[True, false, ~, null, 'null', \"1\", !!str 2]":    `[true,false,null,null,"null","1","2"]`,
		"{1: a, no: b, 007: c, 7: d, null: e, '<<': f}":     `{"1":"a","no":"b","007":"c","7":"d","null":"e","<<":"f"}`,
		"a: |\r\n  x\r\n  y\r\nb:\r\n":                      `{"a":"x\ny\n","b":null}`,
		"---\na: 1\n---\n":                                  `{"a":1}`,
		"%YAML 1.1\n---\na: 1\n...\n":                       `{"a":1}`,
		"x-a: &a {k: 1, x-l: 2}\nb: *a":                     `{"b":{"k":1,"x-l":2}}`,
		"x-a: &a {k: 1, l: 2}\nb: {<<: *a, k: 3}":           `{"b":{"k":3,"l":2}}`,
		"x-: [&a {k: 1}, &b {k: 2, l: 2}]\n<<: [*a, *b]":    `{"k":1,"l":2}`,
		"x-: [&a {k: 1}, &b {<<: *a, l: 2}]\nc: {<<: [*b]}": `{"c":{"l":2,"k":1}}`,
	} {
		if got := asJSON(t, "f.yaml", content); got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestWhatYAML12AndJSONAllowIsRead(t *testing.T) {
	for content, want := range map[string]string{
		"%YAML 1.2\n---\na: 1\n...\n":                                  `{"a":1}`,
		"\ufeff# Made by a tool\r\n\r\n%YAML  1.2 # x\r\n--- \r\na: 1": `{"a":1}`,
		"a: |\n  %YAML 1.2\n":                                          `{"a":"%YAML 1.2\n"}`,
		`"a\/b": "\/ \ud83d\ude00 \uD83D\uDE00\u00e9"`:                 `{"a/b":"/ 😀 😀é"}`,
		`a: "\\/ \\\/ \\ud83d\\ude00"`:                                 `{"a":"\\/ \\/ \\ud83d\\ude00"}`,
		`[s/\//-/, '\/ \ud83d\ude00', &x "\/", *x]`:                    `["s/\\//-/","\\/ \\ud83d\\ude00","/","/"]`,
		"a: |\n  echo \"\\/\" # \\ud83d\\ude00\nb: \"\\/\"":            `{"a":"echo \"\\/\" # \\ud83d\\ude00\n","b":"/"}`,
		"a: \"\\uFDD0/\"\nb: \\/":                                      "{\"a\":\"\uFDD0/\",\"b\":\"\\\\/\"}",
		"\t{\"a\"\n:\t\"x\u0085y\u007f\"}":                             "{\"a\":\"x\u0085y\u007f\"}",
	} {
		if got := asJSON(t, "f.yaml", content); got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestEncodings(t *testing.T) {
	for name, content := range map[string]string{"f.yaml": "名: 😀/\r\nn: 1.10\r\n", "f.JSON": "{\r\n\t\"名\": \"\\ud83d\\ude00\\/\",\r\n\t\"n\": 1.10}"} {
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(content)
		for _, saved := range []string{content, "\ufeff" + content, little, big} {
			if got := asJSON(t, name, saved); got != `{"名":"😀/","n":1.10}` {
				t.Errorf("%q: got %s", saved, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "x-0: &a0 [a, a, a, a, a, a, a, a, a]\n"
	tower := "x-0: &a0 a\n"
	for i := 1; i < 120; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
		tower += fmt.Sprintf("x-%d: &a%d [*a%d]\n", i, i, i-1)
	}
	for _, c := range []struct{ name, content, place, cause string }{
		{"repeat.yaml", "a: 1\nb: 2\na: 3", ":3:", `"a" is repeated (it is first on line 1)`},
		{"repeat.json", "{\"a\": 1,\n\n\"a\":\n2}", ":3:", "repeated"},
		{"two.yaml", "a: 1\n---\nb: 2", ":2:", "second document"},
		{"two.json", "{}\n{}", ":2:", "not valid JSON"},
		{"comma.json", "{\n\"a\": 1,\n}", ":3:", "not valid JSON"},
		{"tab.yaml", "a:\n\tb: 1", ":2:", "indent with spaces"},
		{"indent.yaml", "a:\n  b: 1\n c: 2", ":3:", "check the indentation"},
		{"colon.yaml", "a: 1\nrun: echo a: b", ":2:", "put quotes around"},
		{"star.yaml", "a: 1\ncron: */5 * * * *", ":2:", "begins with *"},
		{"stars.yaml", "a: 1\ncron: * * * * *", ":2:", "begins with *"},
		{"daily.yaml", "a: 1\ncron: @daily", ":2:", "begins with @"},
		{"quote.yaml", "a: 1\nb: \"x\nc: 2\n", ":2:", "close the quotes"},
		{"bracket.yaml", "a: 1\nb: [x\nc: 2\nd: 3\n", ":2:", "expected ',' or ']'"},
		{"indent-late.yaml", "z: 1\na:\n  b:\n    c: [1,\n      2]\n  d:\n    e: 1\n   f: 2\n  g: 3\n", ":8:", "check the indentation"},
		{"quartz.yaml", "a: 1\nb: {quartz: 0 0 2 * * ?}", ":2:", "put quotes around a value that has ?"},
		{"nbsp.yaml", "a:\u00a01\nb: 2", ":1:", "no-break space"},
		{"wide.yaml", "a: 1\n名：值\nb: 2", ":2:", "full-width"},
		{"fence.yaml", "```yaml\na: 1\n```", ":1:", "Markdown fence"},
		{"anchor.yaml", "a: 1\nb: *c\nd: 2", ":2:", "unknown anchor"},
		{"not-late.yaml", "名: 1\r\nb: {名: 值, run: ! grep x}", ":2:", "YAML tag"},
		{"not.yaml", "a: 1\nrun: ! test -e x", ":2:", "YAML tag"},
		{"tag.yaml", "a: !secret x", ":1:", "YAML tag"},
		{"directive.yaml", "%TAG ! tag:a,2027:\n---\na: 1", ": ", "%TAG"},
		{"future.yaml", "%YAML 2.0\n---\na: 1", ":1:", "1.1 and 1.2"},
		{"half.yaml", "a: \"\\/\"\nb: \"\\ud83d\"", ":2:", "surrogate pair"},
		{"half.json", "{\n\"b\": \"\\ud83d!\"}", ":2:", "surrogate pair"},
		{"not-escaped.yaml", `a: {b: "\/", run: ! grep x}`, ":1:", "YAML tag"},
		{"template.yaml", "a: {{ b }}", ":1:", "no templates"},
		{"merge.yaml", "a: {<<: b}", ":1:", "<< takes a mapping"},
		{"latin1.yaml", "a: 1\nb: caf\xe9", ":2:", "save the file as UTF-8"},
		{"control.yaml", "a: 1\nb: 2\nc: \x1b[31m", ":3:", "control characters"},
		{"self.yaml", "a: &a [*a]", ":1:", "inside the value"},
		{"self-merge.yaml", "a: &a {<<: *a}", ":1:", "inside the value"},
		{"bomb.yaml", bomb, ":7:", "3,000,000 values"},
		{"text-bomb.yaml", "a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a, ", 1024) + "]", ":2:", "64 MiB"},
		{"tower.yaml", tower, ":100:", "nested deeper"},
		{"deep.yaml", strings.Repeat("[", 20_000), ":1:", "nested deeper"},
		{"deep.json", strings.Repeat("[", 101) + strings.Repeat("]", 101), ":1:", "nested deeper"},
		{"dense.yaml", "[" + strings.Repeat("1,", maxMarks), ": ", "2,500,000"},
		{"large.yaml", strings.Repeat(" ", maxFileSize+1), ": ", "32 MiB"},
	} {
		if got := asJSON(t, c.name, c.content); !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.cause) {
			t.Errorf("%s: got %.300s, want %s … %s", c.name, got, c.place, c.cause)
		}
	}
}
