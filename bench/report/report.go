// Package report prints figures beside their targets, as Markdown.
package report

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// Row prints one row of a table.
func Row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

// Header begins a table.
func Header(w io.Writer, titles ...string) {
	fmt.Fprintln(w)
	Row(w, titles...)
	Row(w, slices.Repeat([]string{"---"}, len(titles))...)
}

// Number gives three significant figures, or all those of a larger whole number.
func Number(x float64) string {
	if math.Abs(x) >= 99.95 && !math.IsInf(x, 0) {
		return humanize.Comma(int64(math.Round(x)))
	}
	return fmt.Sprintf("%.3g", x)
}

// Median returns the middle value, or the mean of the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Target is a bound on a figure. The zero Target is none.
type Target struct {
	relation string
	bound    float64
}

// AtLeast is a lower bound.
func AtLeast(bound float64) Target { return Target{"at least", bound} }

// AtMost is an upper bound.
func AtMost(bound float64) Target { return Target{"at most", bound} }

// Cells returns a figure, the target, and whether the figure meets it.
func (t Target) Cells(figure float64, unit string) []string {
	cells := []string{Number(figure) + " " + unit, "", ""}
	if t == (Target{}) {
		return cells
	}
	cells[1], cells[2] = t.relation+" "+Number(t.bound), "**missed**"
	if t == AtLeast(t.bound) && figure >= t.bound || t == AtMost(t.bound) && figure <= t.bound {
		cells[2] = "met"
	}
	return cells
}

// Hardware describes the machine, and how busy it is.
func Hardware(w io.Writer) error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	load, loadErr := proc.LoadAvg()
	kernel, kernelErr := os.ReadFile("/proc/sys/kernel/osrelease")
	if err := errors.Join(cpuErr, memoryErr, loadErr, kernelErr); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%d × %s, %s, Linux %s, %s %s. Load average at the start: %.2f.\n", runtime.NumCPU(), cpus[0].ModelName,
		humanize.IBytes(*memory.MemTotalBytes), strings.TrimSpace(string(kernel)), runtime.Version(), runtime.GOARCH, load.Load1)
	return err
}
