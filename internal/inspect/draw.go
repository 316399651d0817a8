package inspect

import (
	"fmt"
	"strings"
	"unicode"
)

// Mermaid draws the graph as a Mermaid flowchart, with the critical path in bold.
func (a Analysis) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for n, j := range a.Jobs {
		fmt.Fprintf(&b, "  j%d[\"%s\"]", n, mermaidText(j.Name))
		if j.Critical {
			b.WriteString(":::critical")
		}
		b.WriteByte('\n')
	}
	a.eachEdge(func(from, to int, critical bool) {
		arrow := "-->"
		if critical {
			arrow = "==>"
		}
		fmt.Fprintf(&b, "  j%d %s j%d\n", from, arrow, to)
	})
	b.WriteString("  classDef critical stroke-width:3px\n")
	return b.String()
}

// mermaidText writes as entities all that Mermaid could take for HTML, Markdown,
// an icon or a directive.
func mermaidText(name string) string {
	var b strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == ' ' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

// Graphviz reads escapes and entities in a label.
var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// DOT draws the graph for Graphviz, with the critical path in bold.
func (a Analysis) DOT() string {
	bold := map[bool]string{true: " [style=bold]"}
	var b strings.Builder
	fmt.Fprintf(&b, "digraph \"%s\" {\n  rankdir=LR;\n  node [shape=box];\n", dotText.Replace(a.Workflow))
	for n, j := range a.Jobs {
		fmt.Fprintf(&b, "  j%d [label=\"%s\"]%s;\n", n, dotText.Replace(j.Name), bold[j.Critical])
	}
	a.eachEdge(func(from, to int, critical bool) { fmt.Fprintf(&b, "  j%d -> j%d%s;\n", from, to, bold[critical]) })
	b.WriteString("}\n")
	return b.String()
}

// eachEdge numbers jobs by their place in Jobs, so that no name is an identifier.
func (a Analysis) eachEdge(visit func(from, to int, critical bool)) {
	number := make(map[string]int, len(a.Jobs))
	previous := ""
	for n, j := range a.Jobs {
		number[j.Name] = n
		for _, up := range j.Needs {
			visit(number[up], n, j.Critical && up == previous)
		}
		if j.Critical {
			previous = j.Name
		}
	}
}
