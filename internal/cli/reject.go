package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/client"
)

func rejectCommand() *cobra.Command {
	var r remote
	var reason nonEmpty
	cmd := &cobra.Command{
		Use:   "reject RUN NAME",
		Short: "Turn down the job that waits for a signal",
		Long: `Turn down the job that waits for the signal NAME. It is skipped, with your name
and reason, or fails if it has "on_reject: fail".`,
		Example: `  workflowd reject 12 publish --reason "the totals are wrong"`,
	}
	cmd.Flags().Var(&reason, "reason", "say why, in `TEXT`")
	return r.steer(cmd, func(ctx context.Context, c *client.Client, id int64, args []string) error {
		run, err := c.Reject(ctx, id, args[0], string(reason))
		if err != nil {
			return err
		}
		return r.output.print(run, func(w io.Writer) { say(w, "Rejected %q in run %d of %s.", args[0], run.ID, run.Workflow) })
	})
}
