#!/bin/sh
# Has a released workflowd write the two databases that test/upgrade opens.
#
#   scripts/upgrade-data.sh BINARY test/upgrade/testdata/VERSION
#
# It needs Linux, root, sqlite3 and PostgreSQL. The folder has the workflows, which
# are served from a /tmp of their own, since a run keeps its workflow's folder.
set -eu

if [ $$ -ne 1 ]; then
	exec unshare --mount --uts --pid --fork --mount-proc sh "$0" "$@"
fi
work=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$work"' EXIT
cp "$1" "$work/workflowd"
cp -R "$2/workflows" "$work"
cd "$2"
mount -t tmpfs tmpfs /tmp
cp "$work"/workflows/* /tmp
hostname old-host
PATH=$work:$(dirname /usr/lib/postgresql/*/bin/initdb):$PATH
export WORKFLOWD_SERVER=http://127.0.0.1:0 WORKFLOWD_TOKEN=the-admin-token-of-the-old-daemon TMPDIR="$work"

# job RUN NAME STATUS waits for a job to have a status.
job() {
	until workflowd status "$1" --json | tr -d ' \n' | grep -q "\"name\":\"$2\",[^{]*\"status\":\"$3\""; do sleep 0.1; done
}

fill() {
	: >"$work/log"
	workflowd serve --db "$1" --workflows /tmp --workers 16 --listen 127.0.0.1:0 2>"$work/log" &
	until WORKFLOWD_SERVER=$(grep -o 'http://127[0-9.:]*' "$work/log"); do sleep 0.1; done
	workflowd token create ci --role operator >"$2.token"
	workflowd token create former --role read-only >/dev/null
	workflowd token revoke former
	workflowd pause paused
	workflowd start history --key first --param region=us --wait
	workflowd start failed --wait || :
	for name in running retrying snoozed approval cancelled early items; do
		workflowd start $name
	done
	workflowd start history --at "$(date -u -d '30 seconds' +%FT%TZ)"
	workflowd start parent
	job 7 work running
	workflowd cancel 7
	workflowd signal 8 go --data '{"by": "early"}'
	job 7 cleanup running
	# Logs are saved once a second.
	sleep 3
	kill -KILL $!
	wait $! || :
}

fill "$work/sqlite.db" sqlite
sqlite3 "$work/sqlite.db" 'PRAGMA wal_checkpoint(TRUNCATE)'
cp "$work/sqlite.db" database.sqlite

chown nobody "$work"
as_nobody() { (cd / && setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"); }
as_nobody initdb --username=workflowd --auth=trust --encoding=UTF8 --locale=C --no-sync "$work/pg" >/dev/null
as_nobody pg_ctl start -D "$work/pg" -l "$work/pg/log" -o "-k $work -c listen_addresses="
url="postgres://workflowd@/postgres?host=$work"
fill "$url" postgres
pg_dump --no-owner --no-privileges --inserts "$url" | grep -v '^\\\(un\)\?restrict \|^--\|^$' >postgres.sql
as_nobody pg_ctl stop -D "$work/pg" -m immediate
chmod 644 database.sqlite
