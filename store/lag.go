package store

import "context"

// OldestUnread returns when the oldest result that the supervisor has yet to
// read was finished, or zero if it has read them all.
func (r *Reader) OldestUnread(ctx context.Context) (Time, error) {
	return readOne[Time](ctx, r, "SELECT min(finished_at) FROM results WHERE NOT is_read")
}
