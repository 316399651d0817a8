package command

import (
	"strings"
	"testing"

	"github.com/workflowd/workflowd/job"
)

func TestAScriptStopsAtItsFirstFailure(t *testing.T) {
	r, long := newRunner(t), "#"+strings.Repeat("x", 1<<20)+"\n"
	for _, interpreter := range [][]string{nil, {"bash"}, {"/bin/bash"}} {
		for _, script := range []string{"cp missing copy\necho ran", "cat missing | gzip >out; echo ran", long + "cat missing | cat; echo ran"} {
			a := new(attempt)
			_, err := a.run(t.Context(), r, job.Command{Shell: script, Interpreter: interpreter, Dir: t.TempDir()})
			if wantError(t, err, "missing"); strings.Contains(a.logged(), "ran") {
				t.Errorf("%v went on in %.40q", interpreter, script)
			}
		}
	}
}

func TestTheInterpreterIsChosen(t *testing.T) {
	r := newRunner(t)
	const bashOnly, perl = "[[ a == a ]] && echo ok", `print "ok\n"`
	for name, c := range map[string]struct{ shell, script string }{
		"by default":         {"", bashOnly},
		"by its first line":  {"", "#!/bin/bash\nfalse\n" + bashOnly},
		"after blank lines":  {"", "\n\t#!/usr/bin/env perl\n" + perl},
		"with options":       {"", "#!/usr/bin/env bash -u -o pipefail\n[[ $- == *u* ]] && echo ok"},
		"split by env":       {"", "#!/usr/bin/env -S A='o k' sh\necho $A | tr -d ' '"},
		"saved on Windows":   {"", "\uFEFF#!/bin/bash\r\nif true; then\r\necho ok\r\nfi\r\n"},
		"with no first line": {"", "a=ok\r\necho $a"},
		"over the line":      {"perl", "#!/usr/bin/perl\n" + perl},
		"plain sh":           {"sh", "false | true; false; echo ok"},
		"as typed":           {"bash -u", "false; [[ $- == *u* ]] && echo ok"},
		"with -e for errors": {"bash -e", bashOnly},
		"with -c":            {"bash -ec", bashOnly},
		"with -e for code":   {"perl -e", perl},
		"with a place":       {"bash {0} ok", "echo $1"},
		"for plain words":    {"sed -n s/id/ok/p", "id\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := new(attempt).printed(t, r, job.Command{Shell: c.script, Interpreter: strings.Fields(c.shell)}); got != "ok\n" {
				t.Errorf("printed %q", got)
			}
		})
	}
	if got := new(attempt).printed(t, r, job.Command{Shell: "printf 'a\r\n'"}); got != "a\r\n" {
		t.Errorf("a CR LF in quotes became %q", got)
	}
}

func TestAMissingInterpreterIsNamed(t *testing.T) {
	r := newRunner(t)
	for cause, c := range map[string]job.Command{
		`interpreter: cannot start "pyhton": it is not in PATH`: {Shell: "1", Interpreter: []string{"pyhton"}},
		"/no/python does not exist":                             {Shell: "#!/no/python\n1"},
		"names no interpreter":                                  {Shell: "#!\n1"},
	} {
		_, err := new(attempt).run(t.Context(), r, c)
		wantError(t, err, cause)
	}
	if got := new(attempt).printed(t, r, job.Command{Shell: "echo $PATH", Env: map[string]string{"PATH": "/nowhere"}}); got != "/nowhere\n" {
		t.Errorf("with no bash in its PATH, a script printed %q", got)
	}
}

func TestTheDaemonsOwnShellDoesNotChangeScripts(t *testing.T) {
	r, home := newRunner(t), t.TempDir()
	writeProgram(t, home, ".bashrc", "exit 0")
	for name, value := range map[string]string{"SHELLOPTS": "noexec", "HOME": home, "SSH_CLIENT": "somewhere", "SHLVL": "0"} {
		t.Setenv(name, value)
	}
	if got := new(attempt).printed(t, r, job.Command{Shell: "bash --norc -c 'false; echo ok'; :"}); got != "ok\n" {
		t.Errorf("printed %q", got)
	}
}

func TestPlainWordsMeanWhatTheyDoInBash(t *testing.T) {
	r, dir := newRunner(t), t.TempDir()
	writeProgram(t, dir, "declare", "#!/bin/sh\necho program")
	startup := writeProgram(t, dir, "startup", "uname() { echo function; }")
	for _, c := range []struct{ script, name, value, want string }{
		{"uname", "BASH_ENV", startup, "function\n"},
		{"uname", "BASH_FUNC_uname%%", "() { echo function; }", "function\n"},
		{"declare a=1", "PATH", dir, ""},
		{"echo --version", "A", "", "--version\n"},
		{"echo a  b", "A", "", "a b\n"},
	} {
		if got := new(attempt).printed(t, r, job.Command{Shell: c.script, Env: map[string]string{c.name: c.value}}); got != c.want {
			t.Errorf("%+v printed %q", c, got)
		}
	}
}

func TestWindowsLineEndsAreNamed(t *testing.T) {
	r, dir := newRunner(t), t.TempDir()
	writeProgram(t, dir, "s.sh", "#!/bin/sh\r\nif true; then\r\n:\r\nfi\r\n")
	writeProgram(t, dir, "by-env", "#!/usr/bin/env perl\r\n1;\r\n")
	writeProgram(t, dir, "option", "#!/bin/bash -e\r\n:\r\n")
	writeProgram(t, dir, "headless", "mkdir out\r\n")
	writeProgram(t, dir, "outer", "#!/bin/sh\n./s.sh\n")
	writeProgram(t, dir, "data.csv", "a,b\r\n")
	run := func(c job.Command) error {
		c.Dir, c.Env = dir, map[string]string{"PATH": "$PATH:" + dir}
		_, err := new(attempt).run(t.Context(), r, c)
		return err
	}
	for _, script := range []string{"./s.sh", `./s.sh "$HOME"`, ":\ns.sh", "sh s.sh", "./by-env", "./option", "./headless", "./outer"} {
		wantError(t, run(job.Command{Shell: script}), "CR LF")
	}
	wantError(t, run(job.Command{Args: []string{"./by-env"}}), "CR LF")
	if err := run(job.Command{Shell: "perl by-env data.csv; exit 1"}); err == nil || strings.Contains(err.Error(), "CR LF") {
		t.Errorf("a failure of another cause gave %v", err)
	}
}

func TestAPipeThatIsCutShortSaysSo(t *testing.T) {
	_, err := new(attempt).run(t.Context(), newRunner(t), job.Command{Shell: "yes | head -1"})
	wantError(t, err, "exit code 141; a program was cut off")
}
