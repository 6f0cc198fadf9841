# shellcheck shell=bash
# What scripts/check-packages runs in the VM, after the functions that it takes from lib.sh.
set -euo pipefail
unit=proctree_exporter
config=/etc/proctree_exporter/config.yml
trap '[[ $? == 0 ]] || journalctl -u $unit --no-pager -o cat' EXIT

dpkg() { command dpkg "$@" | cat; } # spares a progress meter
runs() { await serves "^proctree_exporter_build_info.*,version=\"$1\""; }
verdict() { await serves "^proctree_tree_verdict\{tree=\"$1\",verdict=\"$2\"\} 1$"; }
orphan() { await serves "^proctree_orphan_group_trees\{kind=\"$1\",name=\"$2\"\} 1$"; }
status() { awk "/^$1:/ { print \$2 }" "/proc/$(systemctl show -P MainPID $unit)/status"; }
removed() {
  if systemctl is-active -q $unit || [[ -e /usr/bin/proctree_exporter ]]; then fail "it is still there"; fi
}

echo "-- install: unprivileged, and quiet on a healthy server"
dpkg -i 1.0.0.deb
runs 1.0.0
systemctl is-enabled $unit
[[ $(status Uid) == "$(id -u proctree_exporter)" && $(status CapEff) == 0000000000000000 ]] || fail "it has privileges"
serves '^proctree_census_source_info\{source="procfs"\} 1$'
serves '^proctree_census_restricted\{reason="hidepid"\} 0$'
serves '^proctree_processes\{state="unverifiable"\} 0$'
[[ $(serves '^proctree_orphan_trees' | grep -c ' 0$') == 3 ]] || fail "$(serves '^proctree_orphan_group_trees')"

echo "-- reload"
echo 'trees: [{nme: typo}]' >$config
if systemctl reload $unit; then fail "a bad file was accepted"; fi
cat >$config <<'YAML'
trees:
  - {name: web, pidfile: /run/nginx.pid}
  - {name: cron, cgroup: /system.slice/cron.service}
  - {name: database, pidfile: /var/lib/postgresql/15/main/postmaster.pid} # only its owner may read it
YAML
systemctl reload $unit
verdict web alive
verdict cron alive
verdict database unverifiable

echo "-- another user's orphans"
ssh dev@localhost 'ln -s /bin/sleep job; setsid -f ./job 900 </dev/null &>/dev/null'
orphan unverifiable job
# Only history condemns this one, so it shows whether the state file is kept.
ssh dev@localhost 'ln -s /bin/sleep worker; setsid ./worker 900 </dev/null &>/dev/null & until [ -e leave ]; do sleep 1; done' &
await pgrep -x worker
for _ in 1 2 3 4; do serves '^proctree_census_success 1$' >/dev/null && sleep 1; done
touch /home/dev/leave
wait $!
orphan abandoned worker

echo "-- the sandbox lets it ask systemd, which alone knows that a stopped unit has no main process"
systemd-run --wait -p KillMode=process sh -c 'ln -s /bin/sleep /run/leftover; /run/leftover 900 & /run/leftover 900 &'
await serves '^proctree_orphan_group_trees\{.*name="leftover"\} 2$'

echo "-- upgrade"
dpkg -i 1.0.1.deb
runs 1.0.1
verdict web alive
orphan abandoned worker

echo "-- the drop-in"
install -D -m 644 -t /etc/systemd/system/$unit.service.d /usr/share/proctree_exporter/privileged.conf
systemctl daemon-reload
systemctl restart $unit
await serves '^proctree_census_source_info\{source="bpf"\} 1$'
serves '^proctree_events_enabled 1$'
[[ $(status Uid) == "$(id -u proctree_exporter)" ]] || fail "it is another user"
verdict database alive
orphan abandoned worker
ssh dev@localhost 'ln -s /bin/sleep daemon; setsid -f ./daemon 900 </dev/null &>/dev/null'
orphan detached daemon

echo "-- an upgrade leaves a disabled service alone"
systemctl disable --now $unit
dpkg -i 1.0.1.deb
if systemctl is-active -q $unit || systemctl is-enabled -q $unit; then fail "it came back"; fi
systemctl enable --now $unit

echo "-- remove, install again, purge"
dpkg -r proctree-exporter
removed
dpkg -i 1.0.1.deb
verdict web alive
dpkg -P proctree-exporter
removed
left=$(find /etc/default /etc/proctree_exporter /etc/systemd/system/*.wants /var/lib -name 'proctree_exporter*' 2>/dev/null || true)
[[ -z $left ]] || fail "left behind: $left"

echo "-- rpm"
rpm() { LD_LIBRARY_PATH=/in/rpm RPM_CONFIGDIR=/in/rpm/config /in/rpm/rpm --dbpath /tmp/rpmdb --nodeps "$@"; }
rpm -U 1.0.0.rpm
systemctl enable --now $unit
runs 1.0.0
echo 'trees: [{name: web, pidfile: /run/nginx.pid}]' >$config
rpm -U 1.0.1.rpm
runs 1.0.1
systemctl is-enabled $unit
verdict web alive
rpm -e proctree-exporter
removed
echo "-- all passed"
