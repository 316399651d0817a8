package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The library builds a whole document before we see any of it, at up to 500 bytes
// a mark. So a large file is given to it as a stream of small documents, cut before
// keys of the first two levels, and anchors carry over from one to the next.
//
// Where to cut is a guess from the lines. A wrong one cannot change the meaning: the
// library refuses a cut in quotes or brackets, and join one that is anywhere else.
const (
	// maxPartMarks bounds a part's marks, with the comments and anchors above it, which the library keeps.
	maxPartMarks = 600_000
	// thinning is how many of the other marks above it count as one, now that they are in our tree.
	thinning = 6
	// usualPartMarks is where a part ends if it can.
	usualPartMarks = 20_000
)

var (
	keyLine = regexp.MustCompile(`^(?:"[^"]*"|'[^']*'|[^-?:,\[\]{}#&*!|>%"'\s][^#]*?) *:(?:\s|$)`)
	// topKeyLine is laxer, since a part that begins further in must end at any key of the top level.
	topKeyLine     = regexp.MustCompile(`^(?:\?\s|(?:[^-:,\[\]{}%\s]|-[^-\s]).*:(?:\s|$))`)
	documentMarker = regexp.MustCompile(`^(?:---|\.\.\.)(?:\s|$)`)
	// opensBlock matches a key whose value begins on a later line.
	opensBlock = regexp.MustCompile(`^[^#:]*: *(?: #.*)?\s*$`)
)

// cut returns content in parts of about the usual number of marks.
func cut(content []byte, usual int) (parts [][]byte) {
	const unknown, none = -1, -2
	// inner is the indent of the keys below the latest top-level key.
	begin, end, marks, inner, sawKey, beganInside := 0, 0, 0, none, false, false
	for line := range bytes.Lines(content) {
		text := bytes.TrimLeft(line, " ")
		indent, cuts := len(line)-len(text), false
		switch trimmed := bytes.TrimSpace(text); {
		case len(trimmed) == 0 || trimmed[0] == '#':
		case sawKey && indent == 0 && documentMarker.Match(text):
			return append(parts, content[begin:])
		case indent == 0 && topKeyLine.Match(text):
			cuts, sawKey, inner = sawKey && (beganInside || marks >= usual), true, none
			if opensBlock.Match(text) {
				inner = unknown
			}
		case inner == unknown:
			if inner = none; keyLine.Match(text) {
				inner = indent
			}
		case indent == inner:
			cuts = marks >= usual && keyLine.Match(text)
		}
		if cuts {
			parts, begin, marks, beganInside = append(parts, content[begin:end]), end, 0, indent > 0
		}
		end, marks = end+len(line), marks+countMarks(line)
	}
	return append(parts, content[begin:])
}

// checkParts refuses a file that could not be cut small enough.
func checkParts(parts [][]byte) *refusal {
	line, kept, above := 1, 0, 0
	for _, part := range parts {
		marks := countMarks(part)
		if kept += countAnchors(part); kept+above/thinning+marks > maxPartMarks {
			return refuse(line, "the YAML from here on is over the limit of 600,000 keys, list items, comments and anchors in one piece, counting some of those above; "+
				"begin a line for each job, with no brackets around the jobs, or write it as JSON")
		}
		line, kept, above = line+bytes.Count(part, []byte("\n")), kept+bytes.Count(part, []byte("#")), above+marks
	}
	return nil
}

// countAnchors overcounts, but leaves out the && and >& of scripts.
func countAnchors(content []byte) (anchors int) {
	for i, b := range content {
		if b == '&' && (i == 0 || content[i-1] != '&' && content[i-1] != '>') && i+1 < len(content) && content[i+1] > ' ' && content[i+1] != '&' {
			anchors++
		}
	}
	return anchors
}

// convertParts returns the tree of the file that parts were cut from.
func (c *converter) convertParts(parts [][]byte) (node, *refusal) {
	var stream []io.Reader
	for _, part := range parts {
		stream = append(stream, strings.NewReader("---\n"), bytes.NewReader(part))
	}
	decoder := yaml.NewDecoder(io.MultiReader(stream[1:]...))
	var j joiner
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return j.finish(c.tree), nil
		} else if err != nil {
			explained := explainSyntax(err, nil)
			explained.line = max(explained.line-min(c.added, len(parts)-1), 0)
			return node{}, explained
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		} else if c.added == len(parts) {
			return node{}, secondDocument(document.Line - c.added + 1)
		}
		if err := j.join(c, root); err != nil {
			return node{}, err
		}
		c.added++
	}
}

// joiner puts the parts' trees together again.
type joiner struct {
	// top has the top-level entries of each part, and inner those of the last entry's value.
	top, inner [][]node
	// column is that of inner's keys, or zero if that value cannot go on.
	column, line int
}

func isBlockMapping(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style == 0 && n.Anchor == ""
}

func (j *joiner) join(c *converter, root *yaml.Node) *refusal {
	depth, column := 2, j.column
	switch {
	case !isBlockMapping(root) || root.Column != 1 && root.Column != j.column:
		return refuse(root.Line-c.added, "YAML of this size must be a mapping with a line for each key; check the indentation, or write it as JSON")
	case root.Column == 1:
		depth, column = 1, 0
		if key, last := root.Content[len(root.Content)-2], root.Content[len(root.Content)-1]; isBlockMapping(last) && key.Value != "<<" {
			column = last.Column
		}
	}
	n, err := c.convert(root, depth)
	if err != nil {
		return err
	}
	if j.line == 0 {
		j.line = int(n.line)
	} else {
		c.size.values-- // The part's own mapping is none of the file's.
	}
	if depth == 2 {
		j.inner = append(j.inner, n.children)
		return nil
	}
	j.closeInner(c.tree)
	j.top, j.column = append(j.top, n.children), column
	return nil
}

func (j *joiner) closeInner(t *tree) {
	if len(j.inner) == 0 {
		return
	}
	entries := j.top[len(j.top)-1]
	for i := len(entries) - 1; i >= 0; i-- {
		if last := &entries[i]; !last.merged {
			last.children = t.joinEntries(append([][]node{last.children}, j.inner...))
			break
		}
	}
	j.inner = nil
}

func (j *joiner) finish(t *tree) node {
	j.closeInner(t)
	return node{kind: mapping, line: int32(max(j.line, 1)), children: t.joinEntries(j.top)}
}

// joinEntries makes one mapping's entries of its parts', with the merged ones last.
func (t *tree) joinEntries(parts [][]node) []node {
	total := 0
	for _, part := range parts {
		total += len(part)
	}
	all := slices.Grow([]node(nil), total)
	for _, merged := range []bool{false, true} {
		for _, part := range parts {
			for _, entry := range part {
				if entry.merged == merged {
					all = append(all, entry)
				}
			}
		}
	}
	return t.firstOfEach(all)
}
