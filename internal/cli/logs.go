package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/progress"
	"github.com/workflowd/workflowd/internal/inspect"
)

type logsFlags struct {
	source
	follow  bool
	attempt number
}

func logsCommand() *cobra.Command {
	var f logsFlags
	cmd := &cobra.Command{
		Use:   "logs RUN [JOB]",
		Short: "Print what a run's jobs have logged",
		Long: `Print what a run's jobs have logged, each line after its job's name. One job's log
is printed as it is. On a terminal, control characters are spelt out. With --json
there is one object a line, for each piece of a log.`,
		Example: `  workflowd logs 12 -f
  workflowd logs 12 model --attempt 2 --db workflowd.db`,
	}
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on until the job or run has ended")
	cmd.Flags().Var(&f.attempt, "attempt", "print only attempt `N` (default: all)")
	return f.read(cmd, f.run)
}

func (f *logsFlags) run(ctx context.Context, r reports, args []string) (err error) {
	query := inspect.LogQuery{Attempt: int(f.attempt)}
	if query.RunID, err = parseRunID(args[0]); err != nil {
		return err
	}
	if len(args) > 1 {
		query.Job = args[1]
	}
	each := r.EachLog
	if f.follow {
		each = r.Follow
	}
	if f.output.json {
		return each(ctx, query, func(piece inspect.LogPiece) error { return writeJSON(os.Stdout, piece, "") })
	}
	lines := progress.Lines{W: os.Stdout, Bare: query.Job, Escape: isTerminal(os.Stdout), OneAttempt: f.attempt != 0}
	err = each(ctx, query, lines.Add)
	return errors.Join(err, lines.Flush())
}
