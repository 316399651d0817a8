package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/client"
)

func cancelCommand() *cobra.Command {
	var r remote
	var force bool
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Cancel a run and its children",
		Long: `Cancel a run and its children. It ends once its running jobs have stopped and
those that clean up or undo have run. Cancelling it again changes nothing.`,
	}
	cmd.Flags().BoolVar(&force, "force", false, "also stop the jobs that clean up or undo")
	return r.steer(cmd, func(ctx context.Context, c *client.Client, id int64, _ []string) error {
		run, err := c.Cancel(ctx, id, force)
		if err != nil {
			return err
		}
		return r.output.print(run, func(w io.Writer) {
			if run.Status.Ended() {
				say(w, "%s", describeOutcome(run))
			} else {
				say(w, "Run %d of %s is being cancelled.", run.ID, run.Workflow)
			}
		})
	})
}
