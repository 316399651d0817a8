package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/workflowd/workflowd/internal/inspect"
	"github.com/workflowd/workflowd/internal/rules/timetable"
)

func schedulesCommand() *cobra.Command {
	var s source
	cmd := &cobra.Command{
		Use:   "schedules [NAME]",
		Short: "List schedules, with their last and next fires",
		Long: `List the schedules of every workflow, or of one, with the last and next fire in
each one's zone, and the slots that were lately passed over and why.`,
	}
	return s.read(cmd, func(ctx context.Context, r reports, args []string) error {
		filter, list := inspect.WorkflowFilter{Limit: inspect.MaxLimit}, inspect.ScheduleList{Schedules: []inspect.ScheduleState{}}
		if len(args) > 0 {
			filter.Workflow = args[0]
		}
		for more := true; more; more = filter.After != "" {
			page, err := r.Schedules(ctx, filter)
			if err != nil {
				return err
			}
			list.Schedules, filter.After = append(list.Schedules, page.Schedules...), page.NextAfter
		}
		defer warnOfFailedFiles(ctx, r)
		if len(list.Schedules) == 0 && filter.Workflow != "" {
			return badInputf("no workflow named %q has a schedule", filter.Workflow)
		}
		return s.output.print(list, func(w io.Writer) { describeSchedules(w, list.Schedules) })
	})
}

func describeSchedules(w io.Writer, schedules []inspect.ScheduleState) {
	rows, passed := table{{"WORKFLOW", "LAST", "NEXT", "SCHEDULE"}}, table{{"WORKFLOW", "PASSED OVER", "FROM", "TO", "WHY"}}
	zones := map[string]*time.Location{}
	for _, s := range schedules {
		if zones[s.Timezone] == nil {
			zone, err := timetable.LoadZone(s.Timezone)
			if zones[s.Timezone] = zone; err != nil {
				zones[s.Timezone] = time.UTC // The daemon knows a zone that this binary does not.
			}
		}
		at := func(t time.Time) string {
			if t.IsZero() {
				return "-"
			}
			return t.In(zones[s.Timezone]).Format(clockLayout)
		}
		next := at(s.NextAt)
		if s.Paused {
			next = "paused"
		}
		rows.add(s.Workflow, at(s.LastAt), next, s.Description)
		for _, span := range s.PassedOver {
			passed.add(s.Workflow, count(span.Slots, "slot"), at(span.FirstAt), at(span.LastAt), span.Reason)
		}
	}
	if rows.write(w); len(passed) > 1 {
		fmt.Fprintln(w)
		passed.write(w)
	}
}
