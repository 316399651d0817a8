// Package upgrade tests that the built binary opens the databases that each
// release wrote. It builds nothing old: testdata/README.md says how they were made.
package upgrade
