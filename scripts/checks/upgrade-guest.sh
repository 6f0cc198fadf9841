# shellcheck shell=bash
# Upgrades the deb and the Helm chart of the last release, with leaks in their state. scripts/test-systemd runs this in its VM.
set -euo pipefail
# shellcheck source=/dev/null
. /in/lib.sh
# shellcheck source=scripts/checks/apiserver.sh
. /in/apiserver.sh
work=$(mktemp -d)
export PATH=$PATH:/in HOME=$work KUBECONFIG=$work/kubeconfig
trap '[[ $? == 0 ]] || { logs; cat old-state.json "$(state_file)"; serves "^proctree_(tree_verdict|orphan_group|parent_oldest)"; }' EXIT

config='{"trees": [{"name": "web", "root": {"comm": ["server"]}}]}'
names='launcher|helper|server|member|careless'

exporter() { pgrep -x proctree_export; }
state_file() { echo "/proc/$(exporter)/root/var/lib/proctree_exporter/state.json"; }
logs() { journalctl -u proctree_exporter --no-pager -o cat && find /var/log -path '*/pods/proctree_*.log' -exec cat {} +; }
runs() { await serves "^proctree_exporter_build_info.*,version=\"$(<"$1.version")\""; }
leak_is_abandoned() { serves '^proctree_orphan_group_trees\{kind="abandoned",name="helper"\} 1$'; }

# findings prints the series about the staged processes.
findings() {
  serves "^proctree_(orphan_group_(trees|processes)|parent_zombies|parent_oldest_zombie_timestamp_seconds)\{.*name=\"($names)\"|^proctree_tree_verdict"
}

# in_login SCRIPT runs it in the background, in a login of another user, where each of the names is sleep.
# shellcheck disable=SC2029 # the argument is meant to expand here
in_login() { ssh dev@localhost "exec </dev/null >/dev/null 2>&1; $1" & }

# stage_leaks stages what only an exporter that was watching can know: that a process is abandoned, that a
# watched tree has lost its root, and since when there is a zombie.
stage_leaks() {
  in_login './helper 9000 & exec ./launcher 9000'
  in_login './member 9000 & exec ./server 9000'
  in_login 'sleep 1 & exec ./careless 9000'
  for name in ${names//|/ }; do await pgrep -x "$name"; done
  sleep 5 # a process that has only just started is judged by other rules
  await serves '^proctree_tree_verdict\{tree="web",verdict="alive"\} 1$'
  pkill -u dev -x 'launcher|server'
  await leak_is_abandoned
  await serves '^proctree_tree_verdict\{tree="web",verdict="orphaned"\} 1$'
  await serves '^proctree_parent_zombies\{name="careless"\} 1$'
  await grep -q "\"$(pgrep -x helper):" "$(state_file)"
  findings | tee old-findings
  cp "$(state_file)" old-state.json
}

state_is_written_again() { ! cmp -s old-state.json "$(state_file)"; }

# expect_all_kept requires the same findings, and every value that the old state file had about the staged processes.
expect_all_kept() {
  local pids
  findings | diff old-findings - || fail "the findings have changed"
  await state_is_written_again
  pids=$({ pgrep -x "$names" && pgrep -P "$(pgrep -x careless)"; } | paste -sd '|')
  jq --arg pids "^($pids):" '{processes: [.processes[] | select(.identity | test($pids))]}' old-state.json >staged.json
  jq -e --slurpfile staged staged.json '($staged[0].processes | length >= 3) and contains($staged[0])' "$(state_file)" ||
    fail "the state has lost a value"
  if logs | grep -E 'state file|aside'; then fail "the exporter cannot use its state"; fi
}

for name in ${names//|/ }; do ln -s /bin/sleep "/home/dev/$name"; done

echo "-- the released deb"
dpkg --unpack released.deb | cat
echo "$config" >/etc/proctree_exporter/config.yml
dpkg --force-confold --configure proctree-exporter | cat
runs released
stage_leaks

echo "-- the new deb"
dpkg --force-confold -i new.deb | cat
runs new
expect_all_kept

echo "-- without the state, it does not know that the leak is abandoned"
systemctl stop proctree_exporter
rm /var/lib/proctree_exporter/state.json
systemctl start proctree_exporter
runs new
if leak_is_abandoned; then fail "it knows without its state, so the checks prove nothing"; fi
dpkg -P proctree-exporter | cat
pkill -u dev -x "$names"

# chart VERSION installs or upgrades the release. The emulator is too slow for the usual probes.
chart() {
  helm upgrade --install proctree-exporter "./$1-chart" --set "image.repository=localhost/proctree_exporter,image.tag=$1" \
    --set livenessProbe=null,readinessProbe=null --set-json "config=$config" >/dev/null
  runs "$1"
}

echo "-- the released chart"
start_cluster
kubectl create namespace proctree
chart released
stage_leaks

echo "-- the new chart"
# The upgrade step of CHANGELOG.md, for a chart that kept its state in the pod.
if ! grep -q '^stateDir:' released-chart/values.yaml; then
  install -D -m 600 -t /var/lib/proctree_exporter_pods/proctree/proctree-exporter \
    /proc/"$(pgrep -x proctree_export)"/root/var/lib/proctree_exporter/state.json*
fi
chart new
expect_all_kept
echo "-- all passed"
