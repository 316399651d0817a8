#!/usr/bin/env bash
# Rebuilds the built-in time zone data from a tzdata.zi, by default this machine's.
# Needs zic and zip.
set -euo pipefail
source=$(realpath "${1:-/usr/share/zoneinfo/tzdata.zi}")
archive=$(realpath "$(dirname "$0")/../internal/rules/timetable")/zoneinfo.zip

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$source" tzdata.zi
# Links are looked up in tzdata.zi, so they need no files.
grep -v '^L ' tzdata.zi | PATH=$PATH:/usr/sbin zic -b fat -d . -

# Equal data gives an equal archive.
find . -type f -exec chmod 644 {} + -exec touch -t 200001010000 {} +
rm -f "$archive"
find . -type f | LC_ALL=C sort | zip -q -9 -X "$archive" -@
head -n 1 tzdata.zi
