package engine

// Retain makes one whole pass of retention, as the chore does when all is due.
func (s *Scheduler) Retain() { (&retainer{Scheduler: s}).retain() }
