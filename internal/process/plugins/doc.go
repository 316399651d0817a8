// Package plugins scaffolds, builds, checks and loads Go plugins that export
//
//	func Register(r *registry.Registry) error
//
// Go loads a plugin only if each package that it shares with the process was
// compiled by the same toolchain, with the same flags, from the same source at
// the same path. [Build] arranges all four from what the running binary knows
// of itself.
//
// A bad plugin can kill the process that opens it, and nothing unloads. So
// [Load] and [Check] first read each file's build information, and then load
// the files in a child process: the trial. A plugin's init functions and its
// Register therefore run twice, each time in a fresh process.
//
// The trial, and the wrapper that Build puts around the compiler, are this same
// binary, whose main must start with [ServeTrial].
package plugins
