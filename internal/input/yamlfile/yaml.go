package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// maxMarks bounds the punctuation that can begin a value or a comment. It is
// applied to the text, since two bytes of a file are enough for a node.
const maxMarks = 2_500_000

// A tag directive lets a few bytes stand for any number, as often as they like.
var tagDirective = regexp.MustCompile(`(?:^|[\n\r\x{85}\x{2028}\x{2029}])%TAG`)

// parseYAML uses version 3 of the library because version 4 queues every token of
// a collection in brackets that begins a line, and takes four times the memory.
func parseYAML(content []byte, t *tree) (node, *refusal) {
	marks := countMarks(content)
	if marks > maxMarks {
		return node{}, refuse(0, "the file is over the limit for YAML of 2,500,000 keys, list items and comments "+
			"(and a workflow has at most 200,000 jobs); split it, or write it as JSON")
	}
	if bytes.Contains(content, []byte("%TAG")) && tagDirective.Match(content) {
		return node{}, refuse(0, "%%TAG directives are not supported")
	}
	asVersion11(content)
	content, hidden := hideEscapes(content)
	c := converter{tree: t, anchors: map[*yaml.Node]anchor{}, content: content, hidden: hidden}
	if marks+countAnchors(content) > maxPartMarks {
		parts := cut(content, usualPartMarks)
		if err := checkParts(parts); err != nil {
			return node{}, err
		}
		return c.convertParts(parts)
	}
	documents, err := decodeTwo(content)
	switch {
	case err != nil:
		return node{}, explainSyntax(err, content)
	case len(documents) == 0:
		return node{line: 1}, nil
	case len(documents) > 1:
		return node{}, secondDocument(documents[1].Line)
	}
	return c.convert(documents[0].Content[0], 1)
}

func secondDocument(line int) *refusal {
	return refuse(line, "a second document begins here; put each in a file of its own")
}

// decodeTwo returns up to two documents, passing over the empty ones that a
// stray --- makes.
func decodeTwo(content []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); len(documents) < 2; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != "!!null" {
			documents = append(documents, document)
		}
	}
	return documents, nil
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
