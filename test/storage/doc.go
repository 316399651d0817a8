// Package storage tests, through the built binary, that a daemon acknowledges
// nothing that its database may lose.
package storage
