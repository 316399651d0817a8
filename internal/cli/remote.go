package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/cli/client"
)

// remote is the flags of a command that talks to a daemon.
type remote struct {
	server nonEmpty
	output output
}

func (r *remote) addFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&r.server, "server", "the daemon's `URL` (default $"+serverVariable+", or http://"+client.DefaultAddress+")")
	r.output.addFlag(cmd)
}

func (r *remote) connect() (*client.Client, error) {
	c, err := client.New(cmp.Or(string(r.server), os.Getenv(serverVariable)), os.Getenv(tokenVariable))
	if err != nil {
		return nil, badInput(err)
	}
	c.Reconnecting = func(cause error) { remark("Waiting for the daemon to come back: %v", cause) }
	return c, nil
}

// call makes cmd a command that does its work through a daemon.
func (r *remote) call(cmd *cobra.Command, work func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	r.addFlags(cmd)
	cmd.Args = arguments
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := r.connect()
		if err != nil {
			return err
		}
		defer c.Close()
		return work(cmd.Context(), c, args)
	}
	return cmd
}

// steer is [remote.call] for a command whose first argument is a run.
func (r *remote) steer(cmd *cobra.Command, work func(ctx context.Context, c *client.Client, id int64, args []string) error) *cobra.Command {
	return r.call(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		id, err := parseRunID(args[0])
		if err != nil {
			return err
		}
		return work(ctx, c, id, args[1:])
	})
}
