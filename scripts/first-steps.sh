#!/bin/sh
# Does what a new user does with an installed workflowd: scaffolds a plugin, builds
# it, serves it, starts its workflow and queries the results.
#
#   scripts/first-steps.sh BINARY VERSION
set -eu

workflowd=$1 version=$2
project=$(mktemp -d) daemon=
trap '[ -z "$daemon" ] || { kill -KILL "$daemon"; wait; }; rm -rf "$project"' EXIT
trap 'exit 1' HUP INT TERM
cd "$project"

fail() {
	echo "first-steps: $1" >&2
	[ ! -e serve.log ] || cat serve.log >&2
	exit 1
}

"$workflowd" version | grep -F "workflowd $version," || fail "the version is not $version"
"$workflowd" plugin new hello
"$workflowd" plugin build hello -o hello.so
"$workflowd" plugin check hello.so

: >serve.log
"$workflowd" serve --plugin hello.so --listen 127.0.0.1:0 2>serve.log &
daemon=$! url='' tries=0
while [ -z "$url" ]; do
	[ $((tries += 1)) -le 600 ] || fail 'the daemon did not start'
	sleep 0.1
	url=$(sed -n 's/.*msg=listening url=\([^ ]*\) .*/\1/p' serve.log)
done

# No token is given: the command finds the one that the daemon made.
timeout 60 "$workflowd" start hello --param name=you --wait --server "$url" || fail 'the run did not succeed'
rows=$(sqlite3 workflowd.db "SELECT job, status, output FROM results WHERE workflow = 'hello' ORDER BY job")
echo "$rows"
[ "$rows" = 'greet|succeeded|"Hello, you"
shout|succeeded|"HELLO, YOU!"' ] || fail 'those are not the results of hello'

kill -TERM "$daemon"
wait "$daemon" || fail 'the daemon did not stop cleanly'
daemon=
