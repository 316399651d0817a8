package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxMarks bounds the punctuation that can begin a value or a comment. The
// library builds a whole document before we see any of it, at some 200 bytes a
// node, and two bytes of a file are enough for a node. So the limit has to be
// applied to the text.
const maxMarks = 2_500_000

// A tag directive lets a few bytes stand for any number, as often as they like.
var tagDirective = regexp.MustCompile(`(?:^|[\n\r\x{85}\x{2028}\x{2029}])%TAG`)

func parseYAML(content []byte, t *tree) (node, *refusal) {
	if countMarks(content) > maxMarks {
		return node{}, refuse(0, "the file is over the limit for YAML of 2,500,000 keys, list items and comments "+
			"(and a workflow has at most 200,000 jobs); split it, or write it as JSON")
	}
	if bytes.Contains(content, []byte("%TAG")) && tagDirective.Match(content) {
		return node{}, refuse(0, "%%TAG directives are not supported")
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return node{line: 1}, nil
		case errors.Is(err, io.EOF):
			c := converter{tree: t, anchors: map[*yaml.Node]anchor{}}
			return c.convert(root, 1)
		case err != nil:
			return node{}, explainSyntax(err, content)
		case document.Content[0].Tag == "!!null": // A stray --- is harmless.
		case root != nil:
			return node{}, refuse(document.Line, "a second document begins here; put each in a file of its own")
		default:
			root = document.Content[0]
		}
	}
}

// countMarks overcounts, since it does not know what is inside a string.
func countMarks(content []byte) (marks int) {
	for i, b := range content {
		switch b {
		case ',', '[', '{', ':', '?', '#':
			marks++
		case '-':
			// Beyond ASCII there are more characters that end a line.
			if i+1 < len(content) && (content[i+1] <= ' ' || content[i+1] == 0xC2 || content[i+1] == 0xE2) {
				marks++
			}
		}
	}
	return marks
}

// advice maps a part of the library's message to the usual cure.
var advice = [][2]string{
	{"mapping values are not allowed", `check the indentation, and put quotes around a value that has ": " in it`},
	{"alphabetic or numeric", "put quotes around a value that begins with * or &"},
	{"unknown anchor", "define an anchor above its aliases, and put quotes around a value that begins with *"},
	{"cannot start any token", "indent with spaces, not tabs, and put quotes around a value that begins with @, % or `"},
	{"tab character", "indent with spaces, not tabs"},
	{"expected key", "check the indentation, and that quotes or brackets enclose a whole value"},
	{"unknown escape", "use single quotes around a value that has backslashes"},
}

func explainSyntax(err error, content []byte) *refusal {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return refuse(0, "not valid YAML: %v", err)
	}
	line, began := syntax.Mark.Line, syntax.ContextMark.Line
	if line == 0 {
		line = lineAt(content, syntax.Mark.Index)
	}
	r := refuse(line, "not valid YAML: %s", syntax.Message)
	switch {
	case strings.Contains(syntax.Message, "max depth"):
		return tooDeep(line)
	case began > 0 && began != line:
		r = refuse(line, "%s (%s that begins on line %d)", r.message, syntax.ContextMsg, began)
	}
	for _, a := range advice {
		if strings.Contains(syntax.Message, a[0]) {
			return refuse(line, "%s; %s", r.message, a[1])
		}
	}
	return r
}

func lineAt(content []byte, offset int) int {
	return 1 + bytes.Count(content[:min(offset, len(content))], []byte("\n"))
}
