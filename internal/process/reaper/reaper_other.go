//go:build !linux

package reaper

// TakeOver does nothing on a system where this program is never the first process.
func TakeOver() error { return nil }
