package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/workflowd/workflowd/internal/basic/text"
)

// table aligns rows of users' text. Package tabwriter would count a Chinese
// character or an emoji as one column, where a terminal gives it two.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) write(w io.Writer) {
	const gap = 2
	widths := map[int]int{}
	for _, row := range t {
		for i, cell := range row {
			if row[i] = text.Line(cell); i < len(row)-1 {
				widths[i] = max(widths[i], columns(row[i]))
			}
		}
	}
	for _, row := range t {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", max(widths[i]-columns(cell), 0)+gap))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// columns is how wide s is on a terminal.
func columns(s string) (n int) {
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
