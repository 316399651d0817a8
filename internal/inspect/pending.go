package inspect

import (
	"context"
	"errors"

	"github.com/workflowd/workflowd/config"
	"github.com/workflowd/workflowd/job"
)

// The methods in this file are being written. Their signatures are final.

// Report returns a run with its jobs, why each waits, and when it should end.
func (in *Inspector) Report(ctx context.Context, id int64, options ReportOptions) (Report, error) {
	run, err := in.Run(ctx, id)
	return Report{RunSummary: run}, err
}

// Job returns one job or item of a run.
func (in *Inspector) Job(ctx context.Context, runID int64, name string) (JobDetail, error) {
	return JobDetail{}, errors.ErrUnsupported
}

// Logs returns a page of logs.
func (in *Inspector) Logs(ctx context.Context, q LogQuery) (LogPage, error) {
	return LogPage{}, errors.ErrUnsupported
}

// EachLog hands emit all the logs there are now, attempts in the order in which they began.
func (in *Inspector) EachLog(ctx context.Context, q LogQuery, emit func(LogPiece) error) error {
	return errors.ErrUnsupported
}

// Follow is EachLog, and goes on until the job or run has ended.
func (in *Inspector) Follow(ctx context.Context, q LogQuery, emit func(LogPiece) error) error {
	return errors.ErrUnsupported
}

// Workflows lists the workflows that nodes have registered.
func (in *Inspector) Workflows(ctx context.Context, f WorkflowFilter) (WorkflowList, error) {
	return WorkflowList{}, errors.ErrUnsupported
}

// Workflow returns one workflow.
func (in *Inspector) Workflow(ctx context.Context, name string) (WorkflowDetail, error) {
	return WorkflowDetail{}, errors.ErrUnsupported
}

// Graph returns a workflow's graph, cheaply: use it to learn its Tenant.
func (in *Inspector) Graph(ctx context.Context, workflow string) (*job.Graph, error) {
	return nil, errors.ErrUnsupported
}

// Grid returns a workflow's history.
func (in *Inspector) Grid(ctx context.Context, workflow string, options GridOptions) (Grid, error) {
	return Grid{}, errors.ErrUnsupported
}

// Schedules lists schedules.
func (in *Inspector) Schedules(ctx context.Context, f WorkflowFilter) (ScheduleList, error) {
	return ScheduleList{}, errors.ErrUnsupported
}

// Nodes lists the nodes that have not left.
func (in *Inspector) Nodes(ctx context.Context, tenant string) ([]NodeState, error) {
	return nil, errors.ErrUnsupported
}

// Usage returns the use of workers, pools and tenants.
func (in *Inspector) Usage(ctx context.Context, tenant string) (Usage, error) {
	return Usage{}, errors.ErrUnsupported
}

// Audit lists who did what.
func (in *Inspector) Audit(ctx context.Context, f AuditFilter) (AuditList, error) {
	return AuditList{}, errors.ErrUnsupported
}

// Analyse analyses a graph by its declared estimates, for the workers and limits of c.
func Analyse(g *job.Graph, c config.Config) Analysis { return Analysis{} }

// Analyse is the function [Analyse] with the history of the workflow's past runs.
func (in *Inspector) Analyse(ctx context.Context, g *job.Graph, c config.Config) (Analysis, error) {
	return Analysis{}, errors.ErrUnsupported
}

// Mermaid draws the graph as a Mermaid flowchart.
func (a Analysis) Mermaid() string { return "" }

// DOT draws the graph for Graphviz.
func (a Analysis) DOT() string { return "" }
