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
removed() {
  if systemctl is-active -q $unit || [[ -e /usr/bin/proctree_exporter ]]; then fail "it is still there"; fi
}
main_pid() { systemctl show -P MainPID $unit; }
tracing=80004 # CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH

# works_with SOURCE EVENTS CAPABILITIES
works_with() {
  await serves "^proctree_census_source_info\{source=\"$1\"\} 1$"
  serves "^proctree_events_source_info\{source=\"$2\"\} 1$"
  has_only "$(main_pid)" "$(id -u proctree_exporter)" "$3"
}

# drop_ins FILE... restarts the service with only these.
drop_ins() {
  rm -rf /etc/systemd/system/$unit.service.d
  for file; do install -D -m 644 -t /etc/systemd/system/$unit.service.d "$file"; done
  systemctl daemon-reload
  systemctl restart $unit
}

# as_dev NAME SCRIPT runs it in a login of another user, where ./NAME is sleep.
# shellcheck disable=SC2029 # the arguments are meant to expand here
as_dev() { ssh dev@localhost "exec </dev/null >/dev/null 2>&1; ln -sf /bin/sleep $1; $2"; }

# judges DAEMON CUT_OFF KILLED requires these kinds for three new orphans of another user.
judges() {
  as_dev daemon 'setsid -f ./daemon 900'
  as_dev cut-off 'setsid -f ./cut-off 900 | true'
  # shellcheck disable=SC2016 # for the shell of the login
  as_dev killed 'sh -c "./killed 900 & kill -KILL \$\$" || true'
  orphan "$1" daemon
  orphan "$2" cut-off
  orphan "$3" killed
  pkill -u dev -x 'daemon|cut-off|killed'
}

echo "-- install: BPF, no capability, and quiet on a healthy server"
dpkg -i 1.0.0.deb
runs 1.0.0
systemctl is-enabled $unit
works_with bpf bpf 0
serves '^proctree_census_restricted\{reason="hidepid"\} 0$'
serves '^proctree_processes\{state="unverifiable"\} 0$'
[[ $(serves '^proctree_orphan_trees' | grep -c ' 0$') == 3 ]] || fail "$(serves '^proctree_orphan_group_trees')"
judges detached abandoned abandoned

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

echo "-- the sandbox lets it ask systemd, which alone knows that a stopped unit has no main process"
systemd-run --wait -p KillMode=process sh -c 'ln -s /bin/sleep /run/leftover; /run/leftover 900 & /run/leftover 900 &'
await serves '^proctree_orphan_group_trees\{.*name="leftover"\} 2$'

echo "-- upgrade"
# shellcheck disable=SC2016 # for the shell of the login
as_dev worker 'sh -c "./worker 9000 & kill -KILL \$\$" || true'
orphan abandoned worker
dpkg -i 1.0.1.deb
runs 1.0.1
verdict web alive
orphan abandoned worker

echo "-- privileged.conf"
drop_ins /usr/share/proctree_exporter/privileged.conf
works_with bpf bpf $tracing
verdict database alive
judges detached abandoned abandoned

echo "-- without-bpf.conf"
drop_ins /usr/share/proctree_exporter/without-bpf.conf
works_with procfs pidfd 0
grep -x 'CapBnd:.0*' "/proc/$(main_pid)/status"
judges unverifiable unverifiable unverifiable
orphan abandoned worker

echo "-- without-bpf.conf and privileged.conf"
drop_ins /usr/share/proctree_exporter/{without-bpf,privileged}.conf
works_with procfs pidfd $tracing
judges detached unverifiable detached

echo "-- without-bpf.conf grants nothing where systemd does not know the two names, as when they are misspelt"
misspell() { sed -E 's/CAP_(BPF|PERFMON)/&_X/g' "$1"; }
misspell /lib/systemd/system/$unit.service >/etc/systemd/system/$unit.service
misspell /usr/share/proctree_exporter/without-bpf.conf >/run/without-bpf.conf
drop_ins /run/without-bpf.conf
works_with procfs pidfd 0
grep -x 'CapBnd:.0*' "/proc/$(main_pid)/status"
rm /etc/systemd/system/$unit.service

echo "-- procfs tells whether a pipe is still read only to one who may write to it"
printf '%s\n' '[Service]' {CapabilityBoundingSet,AmbientCapabilities}=CAP_DAC_OVERRIDE >/run/write.conf
drop_ins /usr/share/proctree_exporter/{without-bpf,privileged}.conf /run/write.conf
judges detached abandoned detached

echo "-- the sandbox cannot write to the kernel's settings"
drop_ins
works_with bpf bpf 0
for path in /proc/sys/kernel/hostname /sys/kernel /sys/fs/cgroup; do
  if nsenter -t "$(main_pid)" -m test -w $path; then fail "root in the sandbox could write to $path"; fi
done

# shows_nginx succeeds if the exporter tells of that process of other users.
shows_nginx() { [[ $(curl -fsS http://127.0.0.1:10137/api/v1/processes) == *'"nginx"'* ]]; }
# asked_by SETTING... restarts the service with a drop-in that has these lines.
asked_by() {
  printf '%s\n' '[Service]' "$@" >/run/asked.conf
  drop_ins /run/asked.conf
}
sees_all() {
  works_with bpf bpf "$1"
  serves '^proctree_census_restricted\{reason="hidepid"\} 0$'
  shows_nginx || fail "it does not show what it was asked to"
}

echo "-- the host's hidepid holds in the sandbox"
groupadd --system proc
mount -o "remount,hidepid=invisible,gid=$(getent group proc | cut -d: -f3)" /proc
if as_dev probe 'test -e /proc/1'; then fail "hidepid hides nothing"; fi
drop_ins
works_with procfs pidfd 0
serves '^proctree_census_restricted\{reason="hidepid"\} 1$'
if shows_nginx; then fail "it shows a hidden process"; fi

echo "-- unless the user asks: by privileged.conf, by the group of the mount, or by --census.source=bpf"
drop_ins /usr/share/proctree_exporter/privileged.conf
sees_all $tracing
asked_by SupplementaryGroups=proc
sees_all 0
asked_by EnvironmentFile= Environment=ARGS=--census.source=bpf
sees_all 0

echo "-- the two settings that the unit leaves out would each undo hidepid"
for setting in ProtectControlGroups ProtectKernelTunables; do
  asked_by $setting=yes
  sees_all 0
done

echo "-- hidepid=noaccess holds too"
mount -o remount,hidepid=noaccess /proc
drop_ins
works_with procfs pidfd 0
if shows_nginx; then fail "it shows a process that it may not read"; fi
mount -o remount,hidepid=off /proc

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
