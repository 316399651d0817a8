package plugins

import (
	"net/url"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
)

// relocateFlag tells the compiler's wrapper to record a package's files under
// another folder. As a compiler flag it is part of the build cache's key.
//
// The compiler's own -trimpath would replace the rules that the go command gives
// it, and without those a cgo package records a temporary folder.
const relocateFlag = "-workflowd-relocate="

func relocation(dir, recorded string) string {
	return relocateFlag + url.Values{"dir": {dir}, "as": {recorded}}.Encode()
}

// runTool becomes the tool that the go command asked for through -toolexec.
func runTool(args []string) error {
	if at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, relocateFlag) }); at >= 0 {
		move, err := url.ParseQuery(strings.TrimPrefix(args[at], relocateFlag))
		if err != nil {
			return err
		}
		rules := args[slices.Index(args, "-trimpath")+1]
		args[at] = "-trimpath=" + relocate(rules, move.Get("dir"), move.Get("as"))
	}
	// The go command also asks the C compiler, by its bare name, for its version.
	tool, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(tool, args, os.Environ())
}

// relocate changes the go command's -trimpath rules for the package in dir. The
// first rule that matches a file applies.
func relocate(rules, dir, recorded string) string {
	var changed []string
	for rule := range strings.SplitSeq(rules, ";") {
		switch from, to, _ := strings.Cut(rule, "=>"); {
		case from == dir:
		case to == "":
			changed = append(changed, rule)
		default: // A file of the overlay.
			changed = append(changed, from+"=>"+path.Join(recorded, path.Base(to)))
		}
	}
	return strings.Join(append(changed, dir+"=>"+recorded), ";")
}
