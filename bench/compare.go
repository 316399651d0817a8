package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/bench/engines"
	"github.com/workflowd/workflowd/bench/stores"
	"github.com/workflowd/workflowd/internal/testdb"
)

var (
	allEngines   = []string{engines.Workflowd, engines.Defaults, engines.DBOS, engines.River}
	allDatabases = []string{stores.SQLite, stores.Postgres}
	allShapes    = []string{chain, fanOut, layered, diamonds, realOnes}
	sizes        = map[string]float64{chain: 1000, fanOut: 5000, layered: 1000, diamonds: 1000}
)

// trialLimit ends a measurement that hangs.
const trialLimit = 15 * time.Minute

// comparison is the choices of the main command.
type comparison struct {
	engines, databases, shapes []string
	repeats, workers           int
	scale                      float64
	syncDelay                  time.Duration
	graphs, profile, chart     string
}

// contest is every engine's samples of one shape on one database.
type contest struct {
	database, shape string
	work            engines.Work
	samples         map[string][]engines.Sample
}

func compareCommand() *cobra.Command {
	var c comparison
	cmd := &cobra.Command{
		Use: "bench", Short: "Measure workflowd beside DBOS and River", Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if c.repeats < 1 || c.scale <= 0 {
				return errors.New("--repeats and --scale must be above zero")
			}
			return errors.Join(checkChoices("engine", c.engines, allEngines),
				checkChoices("database", c.databases, allDatabases), checkChoices("shape", c.shapes, allShapes))
		},
		RunE: withStores(func(cmd *cobra.Command, _ []string, maker *stores.Maker) error {
			if c.syncDelay > 0 {
				if err := maker.SlowSyncs(c.syncDelay); err != nil {
					return err
				}
			}
			contests, err := c.run(cmd.Context(), maker)
			if err != nil {
				return err
			}
			fmt.Printf("\nMedians of %d, at %g times the standard sizes, with %v added to each sync; workflowd has %d workers.\n", c.repeats, c.scale, c.syncDelay, c.workers)
			printFigures(os.Stdout, contests, c.engines)
			printRatios(os.Stdout, contests, c.syncDelay == 0)
			if c.chart == "" {
				return nil
			}
			return os.WriteFile(c.chart, chart(contests, slices.DeleteFunc(c.engines, func(e string) bool { return e == engines.Defaults })), 0o644)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.engines, "engines", allEngines, "the engines to measure")
	flags.StringSliceVar(&c.databases, "databases", allDatabases, "the databases to measure on")
	flags.StringSliceVar(&c.shapes, "shapes", allShapes, "the shapes to measure")
	flags.IntVar(&c.repeats, "repeats", 3, "how many measurements to take the median of")
	flags.IntVar(&c.workers, "workers", 1000, "workflowd's workers")
	flags.Float64Var(&c.scale, "scale", 1, "multiply the sizes of the generated shapes")
	flags.DurationVar(&c.syncDelay, "sync-delay", 0, "add this to each sync, as a cloud's disk does")
	flags.StringVar(&c.graphs, "graphs", "../../shared/graphs", "the `folder` of real graphs, which are skipped if it is absent")
	flags.StringVar(&c.profile, "cpuprofile", "", "write workflowd's CPU profiles to `PREFIX`-DATABASE-SHAPE-REPEAT.prof")
	flags.StringVar(&c.chart, "chart", "", "write an SVG chart to this `file`")
	return cmd
}

func (c comparison) run(ctx context.Context, maker *stores.Maker) (contests []contest, err error) {
	for _, database := range c.databases {
		for _, shape := range c.shapes {
			next, err := c.hold(ctx, maker, database, shape)
			if errors.Is(err, testdb.ErrNotInstalled) {
				fmt.Fprintln(os.Stderr, "skipped:", err)
				break
			} else if err != nil {
				return nil, err
			}
			if len(next.samples) > 0 {
				contests = append(contests, next)
			}
		}
	}
	return contests, nil
}

// hold has the engines take turns, a different one first in each round, so that
// a drift in the machine's speed falls on them all.
func (c comparison) hold(ctx context.Context, maker *stores.Maker, database, shape string) (result contest, err error) {
	t := trial{Shape: shape, Size: max(2, int(sizes[shape]*c.scale)), Workers: c.workers, Graphs: c.graphs}
	result = contest{database: database, shape: shape, samples: map[string][]engines.Sample{}}
	if result.work, err = t.work(); err != nil {
		return result, err
	}
	if len(result.work.Graphs) == 0 {
		fmt.Fprintf(os.Stderr, "skipped: there are no real graphs in %s\n", c.graphs)
		return result, nil
	}
	entrants := slices.Clone(c.engines)
	if shape == chain {
		entrants = append(entrants, engines.Commit)
	}
	setups := map[string]engines.Setup{}
	for _, t.Engine = range entrants {
		if setups[t.Engine], err = t.bestSetup(ctx, maker, database); err != nil {
			return result, err
		}
	}
	for round := range c.repeats {
		for turn := range entrants {
			t.Engine, t.Profile = entrants[(round+turn)%len(entrants)], ""
			if t.Setup = setups[t.Engine]; c.profile != "" && t.Engine == engines.Workflowd {
				t.Profile = fmt.Sprintf("%s-%s-%s-%d.prof", c.profile, database, shape, round+1)
			}
			sample, err := t.inChild(ctx, maker, database)
			if err != nil {
				return result, err
			} else if shape == chain && sample.Elapsed < c.syncDelay*time.Duration(t.Size) {
				return result, fmt.Errorf("%s on %s was too fast to have waited for a sync at each edge", t.Engine, database)
			}
			fmt.Fprintf(os.Stderr, "%-8s %-8s %-9s %8.1f ms %4d MB %+v\n", database, shape, t.Engine, sample.Elapsed.Seconds()*1e3, sample.PeakBytes/1e6, t.Setup)
			result.samples[t.Engine] = append(result.samples[t.Engine], sample)
		}
	}
	return result, nil
}

// bestSetup tries each of an engine's once, and returns the fastest. A chain is as fast at any length, so that is cut short.
func (t trial) bestSetup(ctx context.Context, maker *stores.Maker, database string) (best engines.Setup, err error) {
	setups := engines.Setups(t.Engine, database == stores.Postgres)
	if len(setups) == 1 {
		return setups[0], nil
	} else if t.Shape == chain {
		t.Size = max(2, t.Size/5)
	}
	least := trialLimit
	for _, t.Setup = range setups {
		sample, err := t.inChild(ctx, maker, database)
		if err != nil {
			return best, err
		} else if sample.Elapsed < least {
			best, least = t.Setup, sample.Elapsed
		}
	}
	return best, nil
}
