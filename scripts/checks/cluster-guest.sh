# shellcheck shell=bash
# Installs the manifests and the Helm chart in a cluster of one node. scripts/test-systemd runs this in its VM.
set -euo pipefail
# shellcheck source=/dev/null
. /in/lib.sh
# shellcheck source=scripts/checks/apiserver.sh
. /in/apiserver.sh
# shellcheck source=scripts/checks/bus-guest.sh
. /in/bus-guest.sh
work=$(mktemp -d)
export PATH=$PATH:/in HOME=$work KUBECONFIG=$work/kubeconfig
trap '[[ $? == 0 ]] || { kubectl describe pods | tail -n 40; tail -n 20 /var/log/pods/proctree_*/*/*.log; serves "^proctree_(tree_verdict|owner_|orphan_group_trees|census_)"; }' EXIT

start_cluster

exporter() { pgrep -x proctree_export; }

# runs SOURCE UID CAPABILITIES waits for the pod of the DaemonSet as that is now.
runs() {
  kubectl rollout status daemonset/proctree-exporter --timeout=10m | tail -n 1
  await serves "^proctree_census_source_info\{source=\"$1\"\} 1$"
  has_only "$(exporter)" "$2" "$3"
}

# apply DIR applies a kustomization, with the image that the node has.
apply() {
  sed -i 's|newName: .*|newName: localhost/proctree_exporter|; s|newTag: .*|newTag: new|' "$1/kustomization.yml"
  kubectl apply -k "$1"
}

chart() { helm upgrade --install proctree-exporter ./proctree-exporter -f values.yml "$@" >/dev/null; }
verdict() { await serves "^proctree_tree_verdict\{tree=\"$1\",verdict=\"$2\"\} 1$"; }

# owns NAME KIND OWNER requires that a process of that name has an owner that matches.
owns() {
  curl -fsS http://127.0.0.1:10137/api/v1/processes | jq -e --arg name "$1" --arg kind "$2" --arg owner "$3" \
    'any(.processes[]; .name == $name and .owner.kind == $kind and (.owner.name | test($owner)))'
}

reads_the_cgroups_of_the_node() {
  [[ $(readlink "/proc/$(exporter)/ns/cgroup") != "$(readlink /proc/1/ns/cgroup)" ]] || fail "the pod is in the node's cgroup namespace"
  verdict by-cgroup alive
  verdict by-pattern alive
  await owns containerd unit '^(cri|containerd)\.service$'
  await owns job-app container "^${container:0:12}$"
  await serves '^proctree_owner_pid_limit\{owner="crowd.service",owner_kind="unit"\} 5$'
  serves '^proctree_owner_pids\{owner="crowd.service",owner_kind="unit"\} 4$'
}

leak_is_abandoned() { serves '^proctree_orphan_group_trees\{kind="abandoned",name="job-leak"\} 1$'; }

# leak kills a parent while the exporter watches. Only an exporter that saw this knows that the child is abandoned.
leak() {
  systemd-run -q -u leaky sh -c 'sleep 12; (job-leak 9000 & exec job-launcher 9000) & exec job-main 9000'
  await pgrep -x job-leak
  await pgrep -x job-launcher
  await owns job-leak unit '^leaky\.service$'
  sleep 5 # a process that has only just started is judged by other rules
  await owns job-launcher unit '^leaky\.service$'
  kill -KILL "$(pgrep -x job-launcher)"
  await leak_is_abandoned
}

# state_belongs_to UID requires that owner of the node's state folder and of all in it.
state_belongs_to() {
  local folder=/var/lib/proctree_exporter_pods/proctree/proctree-exporter
  await test -s $folder/state.json
  [[ $(stat -c %u $folder $folder/* | sort -u) == "$1" ]] || fail "the state is not of uid $1: $(ls -lan $folder)"
  if grep -E 'without a state file|Cannot write' /var/log/pods/proctree_*/exporter/*.log; then fail "the exporter cannot use its state"; fi
}

cat >values.yml <<'YAML'
image: {repository: localhost/proctree_exporter, tag: new}
systemBus: true
dashboards: {enabled: true}
# The emulator is slow.
livenessProbe: {timeoutSeconds: 60, failureThreshold: 30}
readinessProbe: {timeoutSeconds: 60}
config:
  trees:
    - {name: by-cgroup, cgroup: /system.slice/cron.service}
    - {name: by-pattern, root: {comm: [nginx], cgroup: ['^/system\.slice/nginx\.service$']}}
YAML
systemd-run -q -u crowd -p TasksMax=5 sh -c 'job-crowd 9000 & job-crowd 9000 & job-crowd 9000 & exec job-crowd 9000'
container=$(docker run -d --network=none localhost/jobs:1 job-app 9000)
leave_two_in_a_stopped_unit

echo "-- the released manifests run this image"
apply released-kubernetes
runs bpf 10137 0

echo "-- today's manifests replace them"
apply kubernetes
runs bpf 10137 0
cannot_ask_systemd

echo "-- a new pod knows what the old pod saw"
leak
state_belongs_to 10137
before=$(exporter)
kubectl rollout restart daemonset/proctree-exporter
runs bpf 10137 0
[[ $(exporter) != "$before" ]] || fail "the pod was not replaced"
await leak_is_abandoned

echo "-- the chart replaces those, as the docs say; with BPF, it reads the node's cgroups and asks systemd"
bash -e documented-move-to-helm
chart
runs bpf 10137 0
reads_the_cgroups_of_the_node
await owns proctree_export pod '^proctree/proctree-exporter-'
asks_systemd
await leak_is_abandoned

echo "-- a change to the config is a reload"
before=$(exporter)
echo '    - {name: by-exe, root: {exe: [/usr/sbin/nginx]}}' >>values.yml
chart
verdict by-exe unverifiable
[[ $(exporter) == "$before" ]] || fail "the exporter was restarted"
await leak_is_abandoned

echo "-- without the node's folder, a new pod does not know that the leak is abandoned"
chart --set stateDir= --set seccompProfile.type=Unconfined
runs bpf 10137 0
await owns job-leak unit '^leaky\.service$'
if leak_is_abandoned; then fail "it knows without its state, so the checks above prove nothing"; fi
grep -E '^Seccomp:\s+0$' "/proc/$(exporter)/status" || fail "the exporter still has a seccomp filter"

echo "-- privilege: none, which reads procfs, and needs an account for the bus"
useradd --system --uid 10137 proctree_container 2>/dev/null
chart --set privilege=none
runs procfs 10137 0
state_belongs_to 10137
reads_the_cgroups_of_the_node
# Only root may list the directory that has the names of pods.
[[ $(stat -c '%a %U:%G' /var/log/pods) == '750 root:root' ]] || fail "the kubelet has changed: $(ls -ld /var/log/pods)"
await owns proctree_export pod "^($(kubectl get pods -o json | jq -r '[.items[].metadata.uid] | join("|")'))$"
asks_systemd

echo "-- the node's hidepid holds"
mount -o remount,hidepid=invisible /proc
chart --set privilege=bpf
runs procfs 10137 0
serves '^proctree_census_restricted\{reason="hidepid"\} 1$'

echo "-- privilege: privileged sees all, with the executables"
chart --set privilege=privileged
kubectl rollout status daemonset/proctree-exporter --timeout=10m | tail -n 1
await serves '^proctree_census_source_info\{source="bpf"\} 1$'
[[ $(grep -hE '^Cap(Prm|Eff):' "/proc/$(exporter)"/task/*/status | cut -f 2 | sort -u) == 0000000000080004 ]] ||
  fail "it has other capabilities than SYS_PTRACE and DAC_READ_SEARCH"
serves '^proctree_census_restricted\{reason="hidepid"\} 0$'
verdict by-exe alive
state_belongs_to 0
echo "-- all passed"
