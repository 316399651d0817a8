package plugins

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/workflowd/workflowd/registry"
)

// explain adds the other party and the fix to a failure in the trial. The
// candidates before the one that failed each have a report. The runtime has no
// error types, and none would cross from the child, so this goes by the text.
func explain(failure string, host binary, candidates []candidate, reports []Report) error {
	earlier, failed := candidates[:len(reports)], candidates[len(reports)]
	if !strings.HasPrefix(failure, "plugin.Open(") {
		return errors.New(failure)
	}
	_, cause, _ := strings.Cut(failure, `"): `)
	if pkg, differs := strings.CutPrefix(cause, "plugin was built with a different version of package "); differs {
		return explainPackage(pkg, host, earlier, failed)
	}
	if cause == "plugin already loaded" {
		twins := pathsWhere(earlier, func(c candidate) bool { return c.Path == failed.Path })
		return fmt.Errorf("it has the same identity as plugin %s; leave out a copy, or if they differ, %s", twins, rebuildIt)
	}
	return fmt.Errorf("the system cannot load it: %s; provide what is missing, or %s", cause, rebuildIt)
}

// explainPackage says who else has a package that differs in the plugin.
func explainPackage(pkg string, host binary, earlier []candidate, failed candidate) error {
	own, hosts := failed.moduleOf(pkg), host.moduleOf(pkg)
	if own == nil || own.Path == apiModule {
		return fmt.Errorf("its package %s was built from other source, in another folder or with other flags than workflowd's; %s", pkg, rebuildIt)
	}
	if hosts != nil && hosts.Path == own.Path {
		if sourceOf(own) != sourceOf(hosts) {
			return fmt.Errorf("it uses %s, and workflowd %s; %s", sourceOf(own), sourceOf(hosts), rebuildIt)
		}
		return fmt.Errorf("its package %s was built in another folder or with other flags than workflowd's; %s", pkg, rebuildIt)
	}
	for _, other := range earlier {
		if theirs := other.moduleOf(pkg); theirs != nil && own.Sum != "" && theirs.Sum != "" && theirs.Sum != own.Sum {
			return fmt.Errorf("it uses %s, and plugin %s uses %s; require the same version in both, and rebuild them",
				sourceOf(own), other.path, sourceOf(theirs))
		}
	}
	others := pathsWhere(earlier, func(c candidate) bool { return c.moduleOf(pkg) != nil })
	if others == "" {
		return fmt.Errorf("its package %s differs from workflowd's; %s", pkg, rebuildIt)
	}
	return fmt.Errorf("it and plugin %s each have a different package %s; rebuild both from the same source, "+
		"or if the packages are unrelated, give each module its own path in go.mod", others, pkg)
}

func pathsWhere(candidates []candidate, matches func(candidate) bool) string {
	var paths []string
	for _, c := range candidates {
		if matches(c) {
			paths = append(paths, c.path)
		}
	}
	return strings.Join(paths, " or ")
}

// nameOwner says which plugin has a name that is taken, if one does.
func nameOwner(taken *registry.TakenError, reports []Report) string {
	for _, r := range reports {
		if taken.Workflow && slices.Contains(r.Workflows, taken.Name) || !taken.Workflow && slices.Contains(r.JobTypes, taken.Name) {
			return fmt.Sprintf(" (the other is in plugin %s)", r.Path)
		}
	}
	return ""
}
