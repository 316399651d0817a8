# Follows the manual's $STEPS in namespaces of its own, where what they change is
# thrown away. The function systemctl does what the unit asks of systemd.
set -eu
umask 022
mount -t tmpfs tmpfs "$WORK"
for folder in /etc /var /usr/local; do
	mkdir -p "$WORK/upper$folder" "$WORK/work$folder"
	mount -t overlay overlay -o "lowerdir=$folder,upperdir=$WORK/upper$folder,workdir=$WORK/work$folder" $folder || exit 77
done
ip link set lo up || exit 77
mkdir -p "$WORK/bin" /etc/systemd/system
cp "$BINARY" "$WORK/bin/workflowd"
cp -R "$ROOT/deploy" "$WORK"
cd "$WORK"
export USER=someone PATH=/usr/local/bin:$PATH
unset WORKFLOWD_DB WORKFLOWD_SERVER WORKFLOWD_TOKEN TMPDIR "${!XDG_@}"

as() { (cd / && HOME=$(getent passwd "$1" | cut -d: -f6) setpriv --reuid="$1" --regid="$(id -g "$1")" --clear-groups "${@:2}"); }
sudo() { if [ "$1" = -H ]; then as "${@:3}"; else "$@"; fi; }
setting() { sed -n "s/^$1=//p" /etc/systemd/system/workflowd.service; }
systemctl() {
	echo 'jobs: {a: {run: echo written >here}}' >/etc/workflowd/workflows/w.yaml
	install -d -o "$(setting User)" -m "$(setting StateDirectoryMode)" "/var/lib/$(setting StateDirectory)"
	for folder in $(setting ReadWritePaths); do mount --bind "$folder" "$folder"; done
	[ "$(setting ProtectSystem)" != full ] || mount -o remount,bind,ro /etc
	as "$(setting User)" env -C "$(setting WorkingDirectory)" $(setting ExecStart) 2>log &
	until grep -qs listening log; do kill -0 $! || { cat log && exit 1; }; sleep 0.05; done
}

eval "$STEPS"

as workflowd workflowd start w --wait
grep written /etc/workflowd/workflows/here
for file in /etc/workflowd/config.yaml /etc/workflowd/env /var/lib/workflowd/workflowd.db; do
	test -f $file
	if as nobody test -r $file; then echo "another user can read $file" && exit 1; fi
done
if as workflowd test -r /etc/workflowd/env; then echo 'a command can read env' && exit 1; fi
if command -v systemd-analyze; then
	complaints=$(systemd-analyze verify /etc/systemd/system/workflowd.service 2>&1 | grep workflowd || :)
	[ -z "$complaints" ] || { echo "$complaints" && exit 1; }
fi
