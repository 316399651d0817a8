package plugins

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
)

// A child's role is its first argument. Unlike an environment variable, that is
// not passed on to whatever a plugin starts.
const (
	trialRole = "__plugin-trial"
	toolRole  = "__plugin-tool"
)

var servesChildren atomic.Bool

// ServeTrial must be the first call in main, or in TestMain. If this package
// started the process, it does the child's work and exits; otherwise it returns
// at once.
func ServeTrial() {
	servesChildren.Store(true)
	if len(os.Args) < 3 {
		return
	}
	var err error
	switch os.Args[1] {
	case trialRole:
		err = runTrial(os.Args[2:])
	case toolRole:
		err = runTool(os.Args[2:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// executable is the program to start as a child. One that did not know its role
// would start children of its own without end.
func executable() (string, error) {
	if !servesChildren.Load() {
		return "", errors.New("this program cannot use plugins: its main must first call plugins.ServeTrial")
	}
	return os.Executable()
}
