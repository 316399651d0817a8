// Package process tests what the daemon does as a process of the system: as a
// container's first one, and with its plugins' files changing under it.
package process
