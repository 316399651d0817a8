package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/bench/engines"
	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/stores"
)

func pollingCommand() *cobra.Command {
	shapeOf := map[string]string{"wide": fanOut, "deep": chain, "mixed": mixed}
	known := []string{"wide", "mixed", "deep"}
	var shapes []string
	var jobs []int
	t := trial{Wait: 10 * time.Millisecond}
	cmd := &cobra.Command{
		Use: "polling", Short: "Measure workflowd beside a scheduler that polls every 100 ms", Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if t.Workers < 1 || slices.ContainsFunc(jobs, func(n int) bool { return n < 3 }) {
				return errors.New("--workers must be at least 1, and --jobs at least 3")
			}
			return checkChoices("shape", shapes, known)
		},
		RunE: withStores(func(cmd *cobra.Command, _ []string, maker *stores.Maker) error {
			report.Header(os.Stdout, "Shape", "Jobs", "workflowd, s", "Polling, s", "Ratio", "workflowd's mean wait, ms", "Polling's mean wait, ms")
			for _, name := range shapes {
				for _, n := range jobs {
					if t.Shape, t.Size = shapeOf[name], n; t.Shape == fanOut {
						t.Size -= 2
					}
					var samples [2]engines.Sample
					for i, engine := range []string{engines.Workflowd, engines.Polling} {
						var err error
						t.Engine = engine
						if samples[i], err = t.inChild(cmd.Context(), maker, stores.SQLite); err != nil {
							return err
						}
					}
					ours, theirs := samples[0], samples[1]
					report.Row(os.Stdout, name, report.Number(float64(n)), report.Number(seconds(ours)), report.Number(seconds(theirs)),
						report.Number(seconds(theirs)/seconds(ours)),
						report.Number(1e3*ours.MeanWait.Seconds()), report.Number(1e3*theirs.MeanWait.Seconds()))
				}
			}
			return nil
		}),
	}
	cmd.Flags().StringSliceVar(&shapes, "shapes", known, "the shapes to measure")
	cmd.Flags().IntSliceVar(&jobs, "jobs", []int{100, 1000, 5000}, "the sizes to measure")
	cmd.Flags().IntVar(&t.Workers, "workers", 64, "the workers of each scheduler")
	return cmd
}
