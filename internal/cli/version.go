package cli

import (
	"cmp"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version, if the linker sets it, replaces the version that Go recorded.
var version string

const module = "github.com/workflowd/workflowd"

type build struct {
	Version   string `json:"version"`
	GoVersion string `json:"go_version"`
	Platform  string `json:"platform"`
}

func currentBuild() build {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		// In a daemon of the user's own, workflowd is a dependency.
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module {
				recorded = cmp.Or(m.Replace, m).Version
			}
		}
	}
	return build{cmp.Or(version, recorded, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func versionCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments,
		RunE: func(*cobra.Command, []string) error {
			b := currentBuild()
			return out.print(b, func(w io.Writer) { say(w, "workflowd %s, built with %s for %s", b.Version, b.GoVersion, b.Platform) })
		},
	}
	out.addFlag(cmd)
	return cmd
}
