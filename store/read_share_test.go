package store

import (
	"context"
	"errors"
	"testing"

	"github.com/workflowd/workflowd/internal/testdb"
)

func TestReportsLeaveConnectionsForJobs(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db string) {
		s := opened(t, db)
		for range reportReaders {
			release, err := s.ForReports().awaitShare(t.Context())
			check(t, err)
			defer release()
			conn, err := s.db.Conn(t.Context())
			check(t, err)
			defer conn.Close()
		}
		ctx, cancel := context.WithCancel(t.Context())
		waited := make(chan error, 2)
		go func() { _, err := s.ForReports().LightRun(ctx, 1); waited <- err }()
		go func() { _, err := s.ForReports().Snapshot(ctx, 1); waited <- err }()
		for range 20 {
			if _, err := s.Result(t.Context(), 1, "a"); !errors.Is(err, ErrNotFound) {
				t.Fatalf("a job's read: %v", err)
			}
		}
		cancel()
		failsWith(t, <-waited, "context canceled")
		failsWith(t, <-waited, "context canceled")
	})
}
