#!/bin/sh
# Builds and runs the examples of release 0.1.0, unchanged, against the last commit.
#
# It needs Go, a C compiler and the repository's history, and leaves nothing behind.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
release=b603790

if ! git -C "$root" cat-file -e "$release^{commit}" 2>/dev/null; then
	echo "Skipped the examples of 0.1.0: the history lacks commit $release."
	exit 0
fi

work=$(mktemp -d) daemon=
trap '[ -z "$daemon" ] || { kill -KILL "$daemon"; wait; }; rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
git -C "$root" archive HEAD | tar -C "$work" -xf -
rm -r "$work/examples"
git -C "$root" archive "$release" examples | tar -C "$work" -xf -
cd "$work"
unset WORKFLOWD_DB WORKFLOWD_SERVER
# With -trimpath, what was compiled in one temporary folder serves the next.
export GOFLAGS="-trimpath ${GOFLAGS-}" WORKFLOWD_TOKEN="the-token-of-this-check-$$"

set -x
go test ./examples/...
go build -o bin/workflowd ./cmd/workflowd
for name in ml whatif warehouse retrain; do
	bin/workflowd plugin build examples/$name -o bin/$name.so
done

bin/workflowd run ml --plugin bin/ml.so
bin/workflowd run whatif --plugin bin/whatif.so --param db=whatif.db --param scenario=night-shift
go run ./examples/embedded -db embedded.db -dir examples/warehouse/sample

mkdir -p warehouse/inbox
cp examples/warehouse/sample/* warehouse/inbox
bin/workflowd run examples/warehouse/workflows/nightly.yaml --plugin bin/warehouse.so --config examples/warehouse/config.yaml --param dir="$work/warehouse"
ls warehouse/published/*.csv

: >serve.log
bin/workflowd serve --plugin bin/retrain.so --listen 127.0.0.1:0 2>serve.log &
daemon=$!
until url=$(grep -o -m 1 'http://127[0-9.:]*' serve.log); do
	kill -0 "$daemon"
	sleep 0.2
done
run=$(bin/workflowd start retrain --key check --param dir="$work/retrain" --server "$url")
bin/workflowd signal "$run" approve --server "$url"
timeout 120 bin/workflowd start retrain --key check --param dir="$work/retrain" --wait --server "$url"
echo 'The examples of 0.1.0 work.'
