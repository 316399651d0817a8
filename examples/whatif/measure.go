package whatif

import (
	"context"
	"database/sql"
	"maps"
	"slices"
)

const baseline = "baseline"

// measure is one job's view of the database.
type measure struct {
	Params
	name string
	tx   *sql.Tx
}

// row is a part's figure in the baseline and in the scenario.
type row struct {
	part          string
	before, after float64
}

// Summary is a job's output: the totals of its measure, and the parts that differ.
type Summary struct {
	Before  float64  `json:"before"`
	After   float64  `json:"after"`
	Changed []string `json:"changed,omitempty"`
}

func (m measure) clear(ctx context.Context) error {
	_, err := m.tx.ExecContext(ctx, "DELETE FROM comparisons WHERE project = ? AND scenario = ? AND measure = ?", m.Project, m.Scenario, m.name)
	return err
}

// load returns the figures of one side, which is the baseline or the scenario, by part.
func (m measure) load(ctx context.Context, side string) (map[string]float64, error) {
	rows, err := m.tx.QueryContext(ctx, `
		WITH plan AS (SELECT * FROM plans WHERE project = ?1 AND scenario = ?3),
		     upstream AS (SELECT measure, part, iif(?3 = ?2, after, before) AS value
		                  FROM comparisons WHERE project = ?1 AND scenario = ?2)
		`+queries[m.name], m.Project, m.Scenario, side)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	figures := map[string]float64{}
	for rows.Next() {
		var part string
		var figure float64
		if err := rows.Scan(&part, &figure); err != nil {
			return nil, err
		}
		figures[part] = figure
	}
	return figures, rows.Err()
}

// diff pairs the figures by part. A part that one side lacks counts as zero there.
func diff(before, after map[string]float64) []row {
	either := maps.Clone(before)
	maps.Copy(either, after)
	var rows []row
	for _, part := range slices.Sorted(maps.Keys(either)) {
		rows = append(rows, row{part, before[part], after[part]})
	}
	return rows
}

func (m measure) store(ctx context.Context, rows []row) error {
	for _, r := range rows {
		_, err := m.tx.ExecContext(ctx, "INSERT INTO comparisons VALUES (?, ?, ?, ?, ?, ?)", m.Project, m.Scenario, m.name, r.part, r.before, r.after)
		if err != nil {
			return err
		}
	}
	return nil
}

func summarise(rows []row) (s Summary) {
	for _, r := range rows {
		s.Before += r.before
		s.After += r.after
		if r.before != r.after {
			s.Changed = append(s.Changed, r.part)
		}
	}
	return s
}
