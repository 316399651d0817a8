package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/workflowd/workflowd/registry"
)

// eventsFD is the child's descriptor for events. Plugins may print to the others.
const eventsFD = 3

// event is one line from the trial to its parent. One field is set.
type event struct {
	// Step is about to begin. If no event follows, it ended the process.
	Step string `json:",omitempty"`
	// Loaded is what a file added to the registry.
	Loaded *Report `json:",omitempty"`
	// Failure is why a file did not load, and ends the trial.
	Failure string `json:",omitempty"`
	// Taken goes with a Failure whose cause is a name.
	Taken *registry.TakenError `json:",omitempty"`
}

// runTrial is the child's side: it loads the files in order until one fails.
func runTrial(files []string) error {
	syscall.CloseOnExec(eventsFD)
	events := json.NewEncoder(os.NewFile(eventsFD, "events"))
	timeout, err := stepTimeout()
	if err != nil {
		return err
	}
	r := registry.New()
	// A parent that has gone needs no events, and the timeout ends a hang.
	o := opener{r, timeout, func(step string) { _ = events.Encode(event{Step: step}) }}
	for _, file := range files {
		types, workflows := r.JobTypes(), workflowNames(r)
		if err := o.open(context.Background(), file); err != nil {
			taken, _ := errors.AsType[*registry.TakenError](err)
			return events.Encode(event{Failure: err.Error(), Taken: taken})
		}
		loaded := Report{JobTypes: added(types, r.JobTypes()), Workflows: added(workflows, workflowNames(r))}
		if err := events.Encode(event{Loaded: &loaded}); err != nil {
			return err
		}
	}
	return nil
}

func workflowNames(r *registry.Registry) []string {
	var names []string
	for _, g := range r.Workflows() {
		names = append(names, g.Name)
	}
	return names
}

// added returns the names that are not in the sorted list before.
func added(before, after []string) []string {
	names := []string{}
	for _, name := range after {
		if _, old := slices.BinarySearch(before, name); !old {
			names = append(names, name)
		}
	}
	return names
}

// watchTrial loads all the candidates in one child process, as the daemon would, and
// returns what each registers.
func watchTrial(ctx context.Context, host binary, candidates []candidate) ([]Report, error) {
	timeout, err := stepTimeout()
	if err != nil {
		return nil, err
	}
	// The child times each step itself. This is for one that has stopped altogether.
	backstop, cancel := context.WithTimeout(ctx, time.Duration(2*len(candidates))*timeout+defaultTimeout)
	defer cancel()
	var output head
	cmd, events, err := startTrial(backstop, candidates, &output)
	if err != nil {
		return nil, fmt.Errorf("starting a process to try the plugins in: %w", err)
	}
	defer events.Close()

	var reports []Report
	var last event
	for decoder := json.NewDecoder(events); len(reports) < len(candidates) && last.Failure == ""; {
		var next event
		if decoder.Decode(&next) != nil {
			break
		}
		if last = next; last.Loaded != nil {
			c := candidates[len(reports)]
			last.Loaded.Path, last.Loaded.GoVersion = c.path, c.GoVersion
			reports = append(reports, *last.Loaded)
		}
	}
	_ = cmd.Wait() // The events say how it went: a plugin can exit with any status.

	step := cmp.Or(last.Step, stepInit)
	switch {
	case len(reports) == len(candidates):
		return reports, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case last.Taken != nil:
		err = errors.New(last.Failure + nameOwner(last.Taken, reports))
	case last.Failure != "":
		err = explain(last.Failure, host, candidates, reports)
	case backstop.Err() != nil:
		err = hangError(step, timeout)
	default:
		err = crashError(step, cmd.ProcessState, output)
	}
	return nil, blame(candidates[len(reports)].path, err)
}

func startTrial(ctx context.Context, candidates []candidate, output io.Writer) (*exec.Cmd, *os.File, error) {
	self, err := executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, self, trialRole)
	for _, c := range candidates {
		cmd.Args = append(cmd.Args, c.source)
	}
	events, childEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer childEnd.Close()
	cmd.ExtraFiles = []*os.File{childEnd}
	cmd.Stdout, cmd.Stderr = output, output
	// A process that a plugin started may hold the output open.
	cmd.WaitDelay = 100 * time.Millisecond
	// The race detector would wait a second before each exit.
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, events.Close())
	}
	return cmd, events, nil
}

func crashError(step string, state *os.ProcessState, output head) error {
	const shownLines = 12
	message := fmt.Sprintf("its %s ended the process (%s); it must return, with an error if need be, so fix that and rebuild it", step, state)
	if printed := strings.TrimSpace(string(output)); printed != "" {
		lines := strings.Split(printed, "\n")
		message += ". It printed:\n\t" + strings.Join(lines[:min(len(lines), shownLines)], "\n\t")
	}
	return errors.New(message)
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const kept = 2048
	*h = append(*h, p[:min(len(p), kept-len(*h))]...)
	return len(p), nil
}
