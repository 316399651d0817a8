// Package workflowd carries the source that plugins are built against, so that
// a binary can build them with no checkout at hand. To write jobs, start with
// the packages job and registry; to embed the scheduler, with engine.
package workflowd

import "embed"

// Source holds the packages that a plugin may import, as they were when this
// binary was built, and the module's go.mod and go.sum.
//
//go:embed go.mod go.sum job/*.go listener/*.go registry/*.go
var Source embed.FS
