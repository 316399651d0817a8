//go:build !linux

package command

// creations cannot tell here whether a command made its output file, so a command
// whose files were cleaned away is taken to have lost one.
type creations struct{}

func (*creations) watch(string)           {}
func (*creations) expect(string)          {}
func (*creations) forget(string)          {}
func (*creations) mayInclude(string) bool { return true }
func (*creations) close()                 {}
