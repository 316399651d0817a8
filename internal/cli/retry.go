package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/client"
)

type retryFlags struct {
	remote
	from nonEmpty
	wait bool
}

func retryCommand() *cobra.Command {
	var f retryFlags
	cmd := &cobra.Command{
		Use:   "retry RUN",
		Short: "Run again what failed or was cancelled in a run",
		Long: `Run again the jobs and items of a run that failed or were cancelled, and all below
them. What succeeded is kept. Each job that runs again has its current code,
command and options.`,
		Example: "  workflowd retry 12 --from extract --wait",
	}
	cmd.Flags().Var(&f.from, "from", "also run `JOB` and all below it again, even if they succeeded")
	cmd.Flags().BoolVar(&f.wait, "wait", false, waitUsage)
	return f.steer(cmd, f.run)
}

func (f *retryFlags) run(ctx context.Context, c *client.Client, id int64, _ []string) error {
	run, err := c.Retry(ctx, id, string(f.from))
	switch {
	case errors.Is(err, client.ErrNoDaemon):
		return fmt.Errorf("%w\nTo retry without a daemon: workflowd run WORKFLOW --retry %d", err, id)
	case err != nil:
		return err
	case !f.wait:
		return f.output.print(run, func(w io.Writer) { say(w, "Retrying run %d of %s.", run.ID, run.Workflow) })
	}
	remark("Retrying run %d of %s.", run.ID, run.Workflow)
	ended, err := c.Wait(ctx, id)
	if err != nil {
		return err
	}
	return printOutcome(&f.output, ended.Run)
}
