package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseJSON does not go through the YAML library, which needs several times the
// memory and lacks some of JSON's escapes.
func parseJSON(content []byte, t *tree) (node, *refusal) {
	if len(bytes.TrimSpace(content)) == 0 {
		return node{line: 1}, nil
	}
	// Decoder.Token is lax about what follows the value, and vague about places.
	if !json.Valid(content) {
		err := json.Unmarshal(content, new(json.RawMessage))
		line := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line = 1 + bytes.Count(content[:max(syntax.Offset-1, 0)], []byte("\n"))
		}
		return node{}, refuse(line, "not valid JSON: %v (JSON allows no comments, and no comma before a closing bracket)", err)
	}
	p := jsonParser{tree: t, content: content, decoder: json.NewDecoder(bytes.NewReader(content)), line: 1, lengths: countChildren(content)}
	p.decoder.UseNumber()
	p.size.values = 1
	return p.value(1)
}

type jsonParser struct {
	*tree
	content []byte
	decoder *json.Decoder
	// line and end are where the latest token ends. The decoder's own offset
	// moves on when it is asked whether there is more.
	line int
	end  int64
	// lengths has the number of children of each list and mapping that is yet to begin.
	lengths []int32
}

// countChildren measures valid JSON's lists and mappings, in the order in which they
// begin, so that none has to grow. It takes an empty one to have a child.
func countChildren(content []byte) (lengths []int32) {
	var open []int
	for i := 0; i < len(content); i++ {
		switch content[i] {
		case '"':
			for i++; content[i] != '"'; i++ {
				if content[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			open, lengths = append(open, len(lengths)), append(lengths, 1)
		case ']', '}':
			open = open[:len(open)-1]
		case ',':
			lengths[open[len(open)-1]]++
		}
	}
	return lengths
}

// token returns the next scalar, or an empty node for a bracket.
func (p *jsonParser) token() node {
	token, _ := p.decoder.Token() // The text is known to be valid.
	text := p.content[p.end:p.decoder.InputOffset()]
	p.line, p.end = p.line+bytes.Count(text, []byte("\n")), p.decoder.InputOffset()
	n := node{line: int32(p.line)}
	switch token := token.(type) {
	case json.Delim:
		if n.kind = list; token == '{' {
			n.kind = mapping
		}
	case string:
		n.kind, n.text = quoted, token
		if strings.ContainsRune(token, utf8.RuneError) {
			if escape, found := halfOfPair(text); found {
				p.report.Addf(p.line, "%s is half of a surrogate pair, and so no character", escape)
			}
		}
	case json.Number:
		n.text = string(token)
	case bool:
		n.text = strconv.FormatBool(token)
	case nil:
		n.text = "null"
	}
	return n
}

func (p *jsonParser) value(depth int) (node, *refusal) {
	n := p.token()
	if err := p.grow(p.line, extent{depth: depth}); err != nil || n.isScalar() {
		return n, err
	}
	length := int(p.lengths[0])
	p.lengths = p.lengths[1:]
	if p.decoder.More() {
		// Its children are counted at once, so that their room is within the limit.
		if err := p.grow(p.line, extent{values: length}); err != nil {
			return node{}, err
		}
		n.children = make([]node, 0, length)
	}
	for p.decoder.More() {
		var key node
		if n.kind == mapping {
			key = p.token()
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return node{}, err
		}
		if n.kind == mapping {
			child.key, child.line = key.text, key.line
		}
		n.children = append(n.children, child)
	}
	p.token()
	if n.kind == mapping {
		n.children = p.firstOfEach(n.children)
	}
	return n, nil
}
