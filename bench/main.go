// Bench measures workflowd: beside other durable engines, beside a scheduler that
// polls, and feature by feature. README.md has the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/bench/report"
	"github.com/workflowd/workflowd/bench/stores"
)

func main() {
	root := compareCommand()
	root.AddCommand(pollingCommand(), wideCommand(), childCommand())
	root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// withStores prints the hardware, and gives run somewhere to make databases.
func withStores(run func(cmd *cobra.Command, args []string, maker *stores.Maker) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := report.Hardware(cmd.OutOrStdout()); err != nil {
			return err
		}
		maker, err := stores.NewMaker()
		if err != nil {
			return err
		}
		defer maker.Close()
		return run(cmd, args, maker)
	}
}

func checkChoices(what string, chosen, known []string) error {
	for _, choice := range chosen {
		if !slices.Contains(known, choice) {
			return fmt.Errorf("there is no %s %q; choose from %s", what, choice, strings.Join(known, ", "))
		}
	}
	return nil
}
