package store

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"
)

// RefusesData reports whether a transaction failed for what was in it, and so would
// fail again, while the database is well.
func RefusesData(err error) bool {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		// These classes are a bad value, a broken constraint, a limit, and a trigger's exception.
		return slices.Contains([]string{"22", "23", "54", "P0"}, refusal.Code[:2])
	}
	refusal, is := errors.AsType[sqlite3.Error](err)
	return is && (refusal.Code == sqlite3.ErrConstraint || refusal.Code == sqlite3.ErrTooBig)
}
