package whatif

import (
	"context"
	"database/sql"
	"encoding/json"
	"net/url"

	_ "github.com/mattn/go-sqlite3" // The driver.

	"github.com/workflowd/workflowd/job"
)

func open(path string) (*sql.DB, error) {
	return sql.Open("sqlite3", "file:"+url.PathEscape(path)+"?_txlock=immediate&_busy_timeout=5000")
}

type transactionKey struct{}

func transactionOf(ctx context.Context) *sql.Tx { return ctx.Value(transactionKey{}).(*sql.Tx) }

// inTransaction is middleware that keeps a job's writes only if it succeeds.
func inTransaction(next job.Func) job.Func {
	return func(ctx context.Context) (json.RawMessage, error) {
		if job.InfoFrom(ctx).Workflow != workflow {
			return next(ctx) // Middleware wraps the jobs of other plugins too.
		}
		p, err := job.Data[Params](ctx)
		if err != nil {
			return nil, err
		}
		db, err := open(p.DB)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		defer func() { _ = tx.Rollback() }() // It does nothing after a commit.

		output, err := next(context.WithValue(ctx, transactionKey{}, tx))
		if err != nil {
			return nil, err
		}
		return output, tx.Commit()
	}
}
