package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/cli/client"
	"github.com/workflowd/workflowd/internal/serve/api"
)

type backfillFlags struct {
	remote
	from, to nonEmpty
	parallel number
	dryRun   bool
}

func backfillCommand() *cobra.Command {
	f := backfillFlags{parallel: 1}
	cmd := &cobra.Command{
		Use:   "backfill NAME",
		Short: "Start a run for each past slot of a workflow's schedules",
		Long: `Start a run for each past slot of a workflow's schedules from one time to
another, both included, oldest first. A slot whose run has succeeded or is
unfinished is left alone. The runs yield to live ones.

A time without an offset is in the schedule's zone.`,
		Example: "  workflowd backfill nightly --from 2027-01-01 --to 2027-01-31 --parallel 4 --dry-run",
	}
	cmd.Flags().Var(&f.from, "from", "the first `TIME`, or a date for the start of that day")
	cmd.Flags().Var(&f.to, "to", "the last `TIME`, or a date for the end of that day")
	cmd.Flags().Var(&f.parallel, "parallel", "let `N` of the runs go at once")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only list what would be done")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return f.call(cmd, f.run)
}

func (f *backfillFlags) run(ctx context.Context, c *client.Client, args []string) error {
	backfill, err := c.Backfill(ctx, args[0], api.BackfillRequest{From: string(f.from), To: string(f.to), Parallel: int(f.parallel), DryRun: f.dryRun})
	if err != nil {
		return err
	}
	var rows table
	starts := 0
	for _, slot := range backfill.Slots {
		if rows.add(slot.At.Format(time.RFC3339Nano), f.describe(slot)); slot.Start {
			starts++
		}
	}
	err = f.output.print(backfill, rows.write)
	switch left := count(len(rows)-starts, "slot"); {
	case len(rows) == 0:
		remark("The schedule has no past slot between those times.")
	case f.dryRun:
		remark("This would start %s and leave %s alone.", count(starts, "run"), left)
	default:
		remark("Started %s, %d at a time, and left %s alone.", count(starts, "run"), f.parallel, left)
	}
	return err
}

func (f *backfillFlags) describe(slot engine.Slot) string {
	switch {
	case !slot.Start:
		return fmt.Sprintf("left alone: run %d (%s)", slot.RunID, slot.Status)
	case f.dryRun:
		return "would start"
	}
	return fmt.Sprintf("started run %d", slot.RunID)
}
