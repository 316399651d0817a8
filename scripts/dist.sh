#!/bin/sh
# Builds a release archive for this platform, and its checksum.
#
#   [VERSION=v1.2.3] scripts/dist.sh [FOLDER]
#
# FOLDER is dist/ by default, and VERSION what "git describe" says.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
out=$(cd "${1:-$root/dist}" && pwd)
cd "$root"

version=${VERSION:-$(git describe --tags --always --dirty)}
name=workflowd-$version-$(go env GOOS)-$(go env GOARCH)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$stage/$name"

# With -trimpath the binary names no folder of this machine, so "plugin build" can
# match it wherever Go is installed. SQLite and plugins both need cgo.
CGO_ENABLED=1 go build -trimpath -ldflags "-X github.com/workflowd/workflowd/internal/cli.version=$version" \
	-o "$stage/$name/workflowd" ./cmd/workflowd

cp -R LICENSE README.md docs deploy "$stage/$name"
[ ! -e CHANGELOG.md ] || cp CHANGELOG.md "$stage/$name"
find "$stage/$name" -name '*.go' -exec rm {} +
chmod -R u=rwX,go=rX "$stage/$name"

# Whoever unpacks it as root gets files of root's, and not of the builder's id.
tar -C "$stage" --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
(cd "$out" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"
