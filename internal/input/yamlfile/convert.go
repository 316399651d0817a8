package yamlfile

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// converter turns the library's tree into ours, which is a fraction of the size.
type converter struct {
	*tree
	anchors map[*yaml.Node]anchor
	// content is the file from the place line:column on, both counted from 0.
	content      []byte
	line, column int
	// hidden says that the file went through hideEscapes.
	hidden bool
	// added counts the lines that were put in above, between the parts of a large file.
	added int
}

// anchor is a converted node, and what each alias of it adds to the tree.
type anchor struct {
	node node
	size extent
}

func (c *converter) convert(from *yaml.Node, depth int) (node, *refusal) {
	from.Line -= c.added
	if from.Kind == yaml.AliasNode {
		a, complete := c.anchors[from.Alias]
		if !complete {
			return node{}, refuse(from.Line, "the alias *%s is inside the value that it stands for", from.Value)
		}
		a.node.line = int32(from.Line)
		a.size.depth += depth
		return a.node, c.grow(from.Line, a.size)
	}
	before := c.size
	c.size.depth = 0 // So that it comes to measure this node alone.
	n, err := c.build(from, depth)
	if from.Anchor != "" {
		c.anchors[from] = anchor{n, extent{c.size.values - before.values, c.size.text - before.text, c.size.depth - depth}}
	}
	c.size.depth = max(c.size.depth, before.depth)
	from.Content = nil // The collector may have it now.
	return n, err
}

func (c *converter) build(from *yaml.Node, depth int) (n node, err *refusal) {
	if err := c.grow(from.Line, extent{1, len(from.Value), depth}); err != nil {
		return node{}, err
	}
	n = node{text: from.Value, line: int32(from.Line)}
	if c.hidden {
		n.text = revealEscapes(n.text, from.Style&yaml.DoubleQuotedStyle != 0)
	}
	// To ignore a tag would turn the command `! test -e x` into its opposite.
	if from.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, from.Tag) || c.hasBareTag(from) {
		c.report.Addf(from.Line, "! begins a YAML tag, and custom tags are not supported; put quotes around a value that begins with !")
	}
	switch {
	case from.Kind == yaml.MappingNode:
		n.kind = mapping
		n.children, err = c.entries(from.Content, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.kind, n.children = list, make([]node, len(from.Content))
		for i := 0; i < len(from.Content) && err == nil; i++ {
			n.children[i], err = c.convert(from.Content[i], depth+1)
		}
	case from.Tag == "!!str" && from.Style != 0: // Quoted, a block, or tagged.
		n.kind = quoted
	}
	return n, err
}

// entries converts a mapping's alternating keys and values.
func (c *converter) entries(from []*yaml.Node, depth int) ([]node, *refusal) {
	children := make([]node, 0, len(from)/2)
	var merged []node
	for i := 0; i < len(from); i += 2 {
		key, err := c.convert(from[i], depth)
		if err != nil {
			return nil, err
		}
		c.size.values-- // A key is part of its value's node.
		value, err := c.convert(from[i+1], depth)
		switch {
		case err != nil:
			return nil, err
		case !key.isScalar():
			c.report.Addf(int(key.line), "a key must be text; put quotes around a value that begins with {{, and note that there are no templates")
		case key.kind == plain && key.text == "<<":
			merged = c.merge(merged, value)
		default:
			value.key, value.line = key.text, key.line
			children = append(children, value)
		}
	}
	return c.firstOfEach(append(children, merged...)), nil
}

// merge appends the entries that the value of a merge key brings in.
func (c *converter) merge(merged []node, value node) []node {
	sources := []node{value}
	if value.kind == list {
		sources = value.children
	}
	for _, source := range sources {
		if source.kind != mapping {
			c.report.Addf(int(source.line), "<< takes a mapping or a list of mappings, as in <<: *defaults")
			continue
		}
		merged = slices.Grow(merged, len(source.children))
		for _, child := range source.children {
			child.merged = true
			merged = append(merged, child)
		}
	}
	return merged
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!seq", "!!map", "!!merge"}

// hasBareTag looks in the text for a lone ! before a scalar, since the library
// drops it. Nodes come in the file's order, so the place only moves on.
func (c *converter) hasBareTag(n *yaml.Node) bool {
	if n.Kind != yaml.ScalarNode || n.Value == "" || n.Style&yaml.TaggedStyle != 0 {
		return false
	}
	for len(c.content) > 0 && (c.line < n.Line-1 || c.column < n.Column-1) {
		r, size := utf8.DecodeRune(c.content)
		c.content, c.column = c.content[size:], c.column+1
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !bytes.HasPrefix(c.content, []byte("\n")) {
			c.line, c.column = c.line+1, 0
		}
	}
	return bytes.HasPrefix(c.content, []byte("!"))
}
