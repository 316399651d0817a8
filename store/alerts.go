package store

import "context"

// Alert is a row of alerts: a message that the webhook has not yet accepted.
type Alert struct {
	ID       string `db:"id"`
	Attempts int    `db:"attempts"`
	NextAt   Time   `db:"next_at"`
	Body     JSON   `db:"body"`
}

var upsertAlerts = newBulk("INSERT INTO alerts ({columns}) {rows} ON CONFLICT (id) DO UPDATE SET {overwrite}", 1,
	"id text, attempts bigint, next_at timestamptz, body text")

// PutAlert saves an alert.
func (tx *Tx) PutAlert(a Alert) { tx.add(upsertAlerts, a.ID, a.Attempts, a.NextAt, a.Body) }

const selectDueAlerts = "SELECT * FROM alerts WHERE next_at <= ? ORDER BY next_at LIMIT ?"

// DueAlerts locks and returns the first alerts whose NextAt has come.
func (tx *Tx) DueAlerts(now Time, limit int) []Alert {
	return selectAll[Alert](tx, selectDueAlerts+" {lock}", now, limit)
}

// HasDueAlerts reports whether [Tx.DueAlerts] would return any.
func (r *Reader) HasDueAlerts(ctx context.Context, now Time) (bool, error) {
	due, err := readAll[Alert](ctx, r, selectDueAlerts, now, 1)
	return len(due) > 0, err
}

// PostponeAlert sets an alert's NextAt, if it is still there.
func (tx *Tx) PostponeAlert(id string, until Time) {
	tx.exec("UPDATE alerts SET next_at = ? WHERE id = ?", until, id)
}

// DeleteAlert deletes an alert.
func (tx *Tx) DeleteAlert(id string) { tx.exec("DELETE FROM alerts WHERE id = ?", id) }
