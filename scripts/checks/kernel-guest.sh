# shellcheck shell=bash
# What scripts/test-kernel runs in the VM, after the functions that it takes from lib.sh.
set -euo pipefail
unit=proctree_exporter
trap '[[ $? == 0 ]] || journalctl -u $unit --no-pager -o cat' EXIT

uname -r
ulimit -l unlimited # before Linux 5.11, BPF maps count as locked memory
old_kernel() { dpkg --compare-versions "$(uname -r)" lt 5.19; }
if old_kernel; then
  sysctl kernel.unprivileged_bpf_disabled=0 # some tests read through BPF with no privilege
fi
modprobe -a unix_diag tcp_diag udp_diag # in an emulator, loading them on first use can outlast the limit for a read
chmod -R a+rX /in
status=0
for test in /in/*.test; do
  echo "-- $test"
  PROCTREE_NO_SKIP=1 PROCTREE_MAY_LACK="Linux 5.11" "$test" -test.skip=UnderForkLoops -test.timeout=0 "$@" || status=1
done

# expect SOURCE CAPABILITIES KIND requires that source for the census, BPF for events, and those capabilities.
# KIND is that of another user's daemon, which depends on streams that only the BPF source can read.
expect() {
  systemctl restart $unit
  await serves "^proctree_census_source_info\{source=\"$1\"\} 1$"
  serves '^proctree_events_enabled 1$'
  has_only "$(systemctl show -P MainPID $unit)" "$(id -u $unit)" "$2"
  # shellcheck disable=SC2016 # for the shell of the login
  ssh dev@localhost 'exec </dev/null >/dev/null 2>&1; ln -sf /bin/sleep daemon; ln -sf /bin/sleep worker
    setsid -f ./daemon 900; sh -c "./worker 900 & kill -KILL \$\$" || true'
  await serves '^proctree_orphan_group_trees\{kind="abandoned",name="worker"\} 1$'
  await serves "^proctree_orphan_group_trees\{kind=\"$3\",name=\"daemon\"\} 1$"
  serves '^proctree_events_lost_total 0$'
  pkill -u dev -x 'daemon|worker'
}

dpkg -i exporter.deb | cat
if old_kernel; then
  echo "-- as installed, where unprivileged BPF is allowed"
  expect bpf 0 detached
fi

sysctl kernel.unprivileged_bpf_disabled=2
echo "-- as installed"
if ! old_kernel; then
  expect bpf 0 detached
else
  expect procfs 0 unverifiable
  journalctl -u $unit -o cat | grep 'refuses BPF censuses once the capabilities are given up'

  echo "-- with --no-privilege.drop"
  echo ARGS=--no-privilege.drop >/etc/default/$unit
  expect bpf 8000000000 detached # CAP_BPF

  echo "-- with privileged.conf, which lets procfs show the streams"
  : >/etc/default/$unit
  install -D -m 644 -t /etc/systemd/system/$unit.service.d /usr/share/$unit/privileged.conf
  systemctl daemon-reload
  expect procfs 80004 detached
fi
systemctl stop $unit

# as_in_a_container CAPABILITIES FLAG... starts the exporter as root, with those capabilities and the two for a change of user.
as_in_a_container() {
  setpriv --inh-caps=-all --bounding-set="-all,+setuid,+setgid,$1" \
    $unit --web.listen-address=127.0.0.1:10137 --privilege.uid=10137 "${@:2}" 2>/tmp/exporter.log &
  exporter=$!
  await serves '^proctree_census_success 1$'
  cat /tmp/exporter.log
}

# expect_and_stop SOURCE CAPABILITIES requires that source, and those effective and permitted capabilities.
expect_and_stop() {
  serves "^proctree_census_source_info\{source=\"$1\"\} 1$"
  [[ $(grep -hE '^(Uid|CapPrm|CapEff):' /proc/$exporter/task/*/status | cut -f 2 | sort -u | xargs) == "$(printf %016x "0x$2") 10137" ]] ||
    fail "$(grep -E '^(Uid|Cap)' /proc/$exporter/status)"
  kill $exporter
  wait $exporter
}

bpf=+cap_38,+cap_39 # CAP_PERFMON and CAP_BPF, whose names an old setpriv does not know
if old_kernel; then
  echo "-- with --privilege.uid"
  as_in_a_container $bpf
  grep -q -e --no-privilege.drop /tmp/exporter.log
  expect_and_stop procfs 0
fi
echo "-- with --privilege.uid and --no-privilege.drop"
as_in_a_container $bpf --no-privilege.drop
expect_and_stop bpf 8000000000 # CAP_BPF
as_in_a_container +sys_admin --no-privilege.drop
expect_and_stop bpf 200000 # CAP_SYS_ADMIN

echo "-- under lockdown, which lasts until the next boot"
echo confidentiality >/sys/kernel/security/lockdown
as_in_a_container $bpf
grep -q 'Reading procfs.*kernel lockdown' /tmp/exporter.log
if grep 'Linux 5' /tmp/exporter.log; then fail "the log blames the version of the kernel"; fi
expect_and_stop procfs 0
exit $status
