package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/internal/basic/suggest"
	"github.com/workflowd/workflowd/internal/basic/text"
	"github.com/workflowd/workflowd/internal/cli/client"
	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/store"
)

// The exit statuses, besides 0.
const (
	exitFailed   = 1
	exitBadInput = 2
)

// exitError gives an error its exit status. With no cause, the command has
// already said all that there is to say.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

var errReported = &exitError{status: exitFailed}

// badInput marks an error, if there is one, as the user's to mend, with nothing started.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitBadInput, err}
}

func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

// markFailures gives a status to each error of a command's own work, so that any
// error without one is cobra's, and about usage. It also makes a group of commands
// refuse an unknown one, where cobra would print help and succeed.
func markFailures(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		markFailures(sub)
	}
	work := cmd.RunE
	if work == nil {
		cmd.Args, cmd.RunE, cmd.FParseErrWhitelist.UnknownFlags = cobra.ArbitraryArgs, refuseGroup, true
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		if _, marked := errors.AsType[*exitError](err); marked || err == nil {
			return err
		}
		if isBadInput(err) {
			return badInput(err)
		}
		return &exitError{exitFailed, err}
	}
}

// isBadInput reports whether a request was refused for what it said, by the
// scheduler here, by a reader of the database or by a daemon.
func isBadInput(err error) bool {
	kinds := []error{engine.ErrInvalid, engine.ErrNotFound, inspect.ErrInvalid, inspect.ErrNotFound, store.ErrBadURL}
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) || slices.Contains(statuses, client.StatusOf(err))
}

func refuseGroup(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(cmd.ErrOrStderr())
		return &exitError{exitBadInput, cmd.Help()}
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("there is no command %q%s", args[0], suggest.Hint(args[0], names))
}

// refuseUnknownTopics makes bad usage of "help nonsense", which cobra answers with the general help.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		if found, rest, _ := root.Find(topic); len(rest) > 0 && found.HasSubCommands() {
			return refuseGroup(found, rest)
		}
		return nil
	}
}

// arguments checks a command's arguments against its usage line, where NAME is
// required, [NAME] is optional, and NAME... may be repeated.
func arguments(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return fmt.Errorf("the argument %q is one too many", args[len(names)])
	}
	return nil
}

// message is an error's text without the URLs among the arguments that may hold a
// password, since any error may quote one that was put in the wrong place.
func message(err error, args []string) string {
	words := err.Error()
	for _, arg := range args {
		if _, rest, isURL := strings.Cut(arg, "://"); isURL && (strings.Contains(rest, "@") || strings.Contains(rest, "password=")) {
			words = strings.NewReplacer(rest, "...", strings.Trim(strconv.Quote(rest), `"`), "...").Replace(words)
		}
	}
	return text.ForTerminal(words)
}

// report prints what went wrong, and returns the exit status.
func report(stderr io.Writer, cmd *cobra.Command, args []string, err error) int {
	exit, marked := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return 0
	case !marked:
		fmt.Fprintf(stderr, "%s\nUsage: %s\nSee \"%s --help\".\n", message(err, args), cmd.UseLine(), cmd.CommandPath())
		return exitBadInput
	case exit.cause != nil && !errors.Is(err, syscall.EPIPE):
		fmt.Fprintln(stderr, message(err, args))
	}
	return exit.status
}
