package whatif

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/workflowd/workflowd/job"
	"github.com/workflowd/workflowd/listener"
)

//go:embed schema.sql
var schema string

// gate is a listener that readies the database before a run, and refuses a run
// that has nothing to compare.
type gate struct{ listener.Base }

var _ listener.RunListener = gate{}

func (gate) RunToBeExecuted(ctx context.Context, run job.Run) error {
	var p Params
	if err := json.Unmarshal(run.Params, &p); err != nil {
		return err
	}
	db, err := open(p.DB)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return fmt.Errorf("%s: %w", p.DB, err)
	}
	var known bool
	var scenarios string
	err = db.QueryRowContext(ctx, `SELECT total(scenario = ?) > 0, coalesce(group_concat(DISTINCT scenario), 'none')
		FROM plans WHERE project = ?`, p.Scenario, p.Project).Scan(&known, &scenarios)
	if err == nil && !known {
		return fmt.Errorf("project %q has no scenario %q (it has %s)", p.Project, p.Scenario, scenarios)
	}
	return err
}

func (gate) RunWasExecuted(_ context.Context, run job.Run) {
	slog.Info("the comparison has ended", "run", run.ID, "status", run.Status, "params", string(run.Params))
}
