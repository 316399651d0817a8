package store

import (
	"reflect"

	"github.com/jmoiron/sqlx"
)

type statement struct {
	query string
	args  []any
	// scan, if set, takes the rows.
	scan func(rows) error
	// holds is true of a query that takes locks or changes rows, and so belongs in
	// the transaction as a statement without rows does.
	holds bool
}

func (s *statement) needsTransaction() bool { return s.holds || s.scan == nil }

// rows is the answer to a query, from either driver.
type rows interface {
	Close() error
	Columns() ([]string, error)
	Err() error
	Next() bool
	Scan(...any) error
}

// into has a query add its rows, as structs or single values, to a slice.
func into[T any](slice *[]T, s statement) statement {
	s.scan = func(r rows) error {
		if t := reflect.TypeFor[T](); t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer {
			var found []T
			err := sqlx.StructScan(r, &found)
			*slice = append(*slice, found...)
			return err
		}
		for r.Next() {
			var value T
			if err := r.Scan(&value); err != nil {
				return err
			}
			*slice = append(*slice, value)
		}
		return r.Err()
	}
	return s
}

func holding(s statement) statement {
	s.holds = true
	return s
}
