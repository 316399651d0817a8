// Package listener holds the listeners that a scheduler calls: those that users
// write, and the [Dependency] listener that releases each downstream job.
//
// A user's listener is called outside any transaction, in the order of
// registration. One that panics or hangs is logged and passed over; it never
// loses a result or stalls another job. Calls for different runs may be
// concurrent. Calls are not stored, so a crash can lose the last few: work that
// must happen belongs in a job.
//
// The package does no I/O. Plugins share it with the daemon, so it imports only
// the standard library and package job.
package listener
