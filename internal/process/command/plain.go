package command

import (
	"regexp"
	"slices"
	"strings"
)

var (
	plainScript = regexp.MustCompile(`^[\w./][\w./+-]*( +[\w./+:,=@%-]+)*$`)
	// builtins are the own commands of sh and bash, where a program may have the same name.
	builtins = strings.Fields(`. alias bg bind break builtin caller case cd chdir command compgen complete compopt continue
		coproc declare dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function
		getopts hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly
		return select set shift shopt source suspend test then time times trap true type typeset ulimit umask unalias
		unset until wait while`)
	// twins are the builtins whose programs do the same, as long as they get no option.
	twins = []string{"echo", "false", "true"}
)

// plainWords returns the program and arguments of a script that uses nothing of
// the shell's, or else nil. Leaving the shell out halves a short command's cost.
func plainWords(script string, env []string) []string {
	script = strings.Trim(script, " \n")
	if !plainScript.MatchString(script) {
		return nil
	}
	words := strings.Fields(script)
	if changesBash(env, words[0]) {
		return nil
	}
	if slices.Contains(twins, words[0]) && !strings.Contains(script, " -") {
		words[0] = "/bin/" + words[0]
	}
	if slices.Contains(builtins, words[0]) {
		return nil
	}
	return words
}

// changesBash reports whether env has a start-up file, options or a function that
// could give a program's name another meaning.
func changesBash(env []string, program string) bool {
	function := "BASH_FUNC_" + program
	return slices.ContainsFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return value != "" && (name == "BASH_ENV" || isShellState(name) || strings.HasPrefix(name, function))
	})
}
