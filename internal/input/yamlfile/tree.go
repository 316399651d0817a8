package yamlfile

import (
	"fmt"
	"hash/maphash"
	"slices"
)

// The limits on a file, with its aliases expanded.
const (
	maxValues = 3_000_000
	maxText   = 64 << 20
	maxDepth  = 100
)

type kind uint8

const (
	// plain is a scalar without quotes, whose text decides what it is.
	plain kind = iota
	quoted
	list
	mapping
)

// node is a value of the file. The values that stand for one anchor share their
// children, so nothing below the top may be changed.
type node struct {
	// key is set in a child of a mapping, and line is then the key's.
	key      string
	text     string
	children []node
	line     int32
	kind     kind
	// merged marks a child that a merge key brought in. These come last.
	merged bool
}

func (n *node) isScalar() bool { return n.kind == plain || n.kind == quoted }

func (n *node) isNull() bool {
	return n.kind == plain && slices.Contains([]string{"", "~", "null", "Null", "NULL"}, n.text)
}

// refusal is a fault that ends the parsing.
type refusal struct {
	line    int
	message string
}

func refuse(line int, format string, args ...any) *refusal {
	return &refusal{line, fmt.Sprintf(format, args...)}
}

func tooDeep(line int) *refusal {
	return refuse(line, "values are nested deeper than the limit of %d", maxDepth)
}

// extent measures a part of the tree.
type extent struct{ values, text, depth int }

// tree holds what the two parsers share: the limits, and the rule for keys.
type tree struct {
	report *Report
	size   extent
}

// grow accounts for more of the tree, which reaches down to more.depth.
func (t *tree) grow(line int, more extent) *refusal {
	t.size = extent{t.size.values + more.values, t.size.text + more.text, max(t.size.depth, more.depth)}
	switch {
	case t.size.depth > maxDepth:
		return tooDeep(line)
	case t.size.values > maxValues:
		return refuse(line, "the file is over the limit of 3,000,000 values, with any aliases expanded")
	case t.size.text > maxText:
		return refuse(line, "the file is over the limit of 64 MiB of text, with its aliases expanded")
	}
	return nil
}

// firstOfEach keeps the first child with each key. A repeat is a problem unless
// it was merged in, and so is meant to give way.
func (t *tree) firstOfEach(children []node) []node {
	// A map would take as much again as the children. This has each kept child's index, plus one.
	places := make([]int32, 2*len(children))
	kept := children[:0]
	for _, child := range children {
		at := int(maphash.String(keySeed, child.key) % uint64(len(places)))
		for places[at] != 0 && kept[places[at]-1].key != child.key {
			at = (at + 1) % len(places)
		}
		if places[at] == 0 {
			kept = append(kept, child)
			places[at] = int32(len(kept))
		} else if !child.merged {
			t.report.Addf(int(child.line), repeatedKey, child.key, kept[places[at]-1].line)
		}
	}
	return kept
}

var keySeed = maphash.MakeSeed()

const repeatedKey = "the key %.200q is repeated (it is first on line %d)"
