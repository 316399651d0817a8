package store

import "context"

const (
	// readers bounds the connections that read.
	readers = 8
	// reportReaders is how many of them reports may use, so that the rest are always there for jobs.
	reportReaders = 4
)

// ForReports returns a reader that shares r's connections, but leaves half of them
// to others however many such readers there are. It is closed when r is.
func (r *Reader) ForReports() *Reader {
	limited := *r
	limited.forReports = true
	return &limited
}

// awaitShare waits until r may use one more connection.
func (r *Reader) awaitShare(ctx context.Context) (release func(), err error) {
	if !r.forReports {
		return func() {}, nil
	}
	select {
	case r.reports <- struct{}{}:
		return func() { <-r.reports }, nil
	case <-ctx.Done():
		return nil, r.wrap(ctx.Err())
	}
}
