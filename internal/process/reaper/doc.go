// Package reaper keeps orphans from staying as zombies when this program is a
// container's first process, which inherits them all.
//
// A process cannot tell an orphan from a child that os/exec is about to wait for,
// in a plugin or anywhere else, and to reap the second would steal its exit status.
// So the first process does nothing but reap, and runs the program as its child.
package reaper
