package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/workflowd/workflowd/bench/engines"
	"github.com/workflowd/workflowd/bench/report"
)

// Measures of the chart, in pixels.
const (
	panelWidth, labelWidth, longestBar = 420, 84, 220
	barPitch, groupGap, chartTop       = 17, 14, 62
)

var barColours = map[string]string{engines.Workflowd: "#2563eb", engines.DBOS: "#d97706", engines.River: "#8b949e"}

// chart draws a panel for each database and a group of bars for each shape. It
// paints its own background, so that it is legible on a page of any colour.
func chart(contests []contest, entrants []string) []byte {
	var body bytes.Buffer
	var databases []string
	y, height := 0, 0
	for _, c := range contests {
		if !slices.Contains(databases, c.database) {
			databases, y = append(databases, c.database), chartTop
			fmt.Fprintf(&body, `<text x="%d" y="24" font-size="15" font-weight="600">%s</text>`+"\n", 16+(len(databases)-1)*panelWidth, titles[c.database])
		}
		x, fastest := 16+(len(databases)-1)*panelWidth, math.Inf(1)
		for _, engine := range entrants {
			fastest = min(fastest, c.seconds(engine))
		}
		fmt.Fprintf(&body, `<text x="%d" y="%d"><tspan font-weight="600">%s</tspan></text>`+"\n", x, y-10, titles[c.shape])
		for _, engine := range entrants {
			value := report.Number(float64(c.work.Jobs()) / c.seconds(engine))
			length := max(1, int(longestBar*(fastest/c.seconds(engine))))
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`, x, y+8, titles[engine])
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="13" rx="2" fill="%s"/>`, x+labelWidth, y-3, length, barColours[engine])
			fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", x+labelWidth+length+6, y+8, value)
			y += barPitch
		}
		y += barPitch + groupGap
		height = max(height, y)
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="12">
<title>The speed of each engine, by database and shape of graph</title>
<style>.page{fill:#fff}text{fill:#1f2328}@media (prefers-color-scheme:dark){.page{fill:#0d1117}text{fill:#e6edf3}}</style>
<rect class="page" width="100%%" height="100%%" rx="6"/>
%[3]s<text x="16" y="%[4]d">Jobs a second: longer is faster. Each group has its own scale.</text>
</svg>
`, len(databases)*panelWidth, height, body.String(), height-14)
}
