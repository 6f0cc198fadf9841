# shellcheck shell=bash
# Starts the image under Docker in each way that is shipped or documented. scripts/test-systemd runs this in its VM.
set -euo pipefail
# shellcheck source=/dev/null
. /in/lib.sh
# shellcheck source=scripts/checks/bus-guest.sh
. /in/bus-guest.sh
trap '[[ $? == 0 ]] || docker logs "$(exporter)"' EXIT

exporter() { docker ps -alq; }
volume=proctree:/var/lib/proctree_exporter

# runs SOURCE UID
runs() {
  await serves "^proctree_census_source_info\{source=\"$1\"\} 1$"
  [[ $1 != bpf ]] || serves '^proctree_events_enabled 1$'
  has_only "$(docker inspect -f '{{.State.Pid}}' "$(exporter)")" "$2" 0
}

# leak NAME leaves a worker whose launcher a census has seen. Only the state file can tell a later exporter that.
leak() {
  local launcher
  ln -s /bin/sleep "/usr/local/bin/$1"
  setsid sh -c "$1 9000 & exec job-launcher 9000" &>/dev/null &
  launcher=$!
  await pgrep -x "$1"
  sleep 3 # so that it is no longer starting up
  serves '^proctree_census_success 1$' >/dev/null
  kill -KILL $launcher
  wait $launcher 2>/dev/null || true
  await serves "^proctree_orphan_group_trees\{kind=\"(abandoned|unverifiable)\",name=\"$1\"\} 1$"
}

# remembered NAME... requires these orphans to have been seen under their parents. It is for an exporter with no privilege,
# which cannot check what a process of another user is doing, and so may not call the process abandoned.
remembered() {
  local seen
  seen=$(curl -fsS --noproxy '*' http://127.0.0.1:10137/api/v1/orphans | jq -r '.orphans[] | select(.evidence == "observed") | .root.name')
  for name; do grep -qx "$name" <<<"$seen" || fail "$name is not remembered"; done
}

# abandoned NAME... requires these leaks, and no other.
abandoned() {
  for name; do await serves "^proctree_orphan_group_trees\{kind=\"abandoned\",name=\"$name\"\} 1$"; done
  serves "^proctree_orphan_trees\{kind=\"abandoned\"\} $#$"
}

# stop fails if the exporter has complained of its state file.
stop() {
  if docker logs "$(exporter)" 2>&1 | grep 'state file'; then fail "the state file is not in use"; fi
  docker rm -f "$(exporter)" >/dev/null
}

# plain_run IMAGE starts an image as its default user, with a volume.
plain_run() {
  docker run -d --pid=host --cgroupns=host --read-only --cap-drop=ALL -p 127.0.0.1:10137:10137 -v $volume \
    "$1" --state.file=/var/lib/proctree_exporter/state.json
}

# documented N OPTION... runs the Nth `docker run` of docs/install.md, with more options.
documented() { bash -c "$(sed -n "$1s|^docker run |&-d ${*:2} |p" documented-docker-runs)"; }

# compose FILE IMAGE starts the exporter of a Compose file, from that image.
compose() {
  docker tag "$2" proctree-exporter # the name under which Compose would have built it
  ./docker-compose --progress=plain -f "$1" up -d --no-build exporter
}

logged() { [[ $(docker logs "$(exporter)" 2>&1) == *"$1"* ]]; }

ln -s /bin/sleep /usr/local/bin/job-launcher
docker load -q -i released.tar
docker load -q -i new.tar

echo "-- the released image makes a volume, as its default user"
plain_run localhost/proctree_exporter:released
runs procfs 65534
leak first-leak
abandoned first-leak
stop

echo "-- this image is uid 10137. It says why it cannot read that state, and leaves the file alone"
docker tag localhost/proctree_exporter:new proctree_exporter
plain_run proctree_exporter
runs procfs 10137
await logged 'the file belongs to uid 65534, and the exporter runs as uid 10137'
docker rm "$(docker stop -t 60 "$(exporter)")"

echo "-- after the documented chown, it has that state"
bash -e documented-chown
plain_run proctree_exporter
runs procfs 10137
remembered first-leak
stop

echo "-- the documented line loads BPF, becomes uid 10137, and keeps that state"
documented 1
runs bpf 10137
abandoned first-leak
second_leak() { ssh dev@localhost 'exec </dev/null >/dev/null 2>&1; ln -sf /bin/sleep second-leak; sh -c "./second-leak 9000 & kill -KILL \$\$" || true'; }
second_leak # which only BPF can call abandoned
abandoned first-leak second-leak
stop
documented 1
runs bpf 10137
abandoned first-leak second-leak
stop

echo "-- the documented line that is never root keeps that state"
documented 2
runs procfs 10137
remembered first-leak second-leak
stop
pkill -x 'first-leak|second-leak'

echo "-- and it can write to a new volume"
docker volume rm proctree
documented 2
runs procfs 10137
leak third-leak
docker restart -t 60 "$(exporter)"
runs procfs 10137
remembered third-leak
stop
pkill -x third-leak

echo "-- a volume of the released compose.yml needs no chown"
compose released-compose.yml localhost/proctree_exporter:released
runs bpf 10137
leak fourth-leak
stop
compose compose.yml proctree_exporter
runs bpf 10137
abandoned fourth-leak
stop
pkill -x fourth-leak

echo "-- compose.yml, on a new volume"
docker volume rm proctree_state
compose compose.yml proctree_exporter
runs bpf 10137
second_leak
abandoned second-leak
docker restart -t 60 "$(exporter)"
runs bpf 10137
abandoned second-leak
stop
pkill -x second-leak

# forget removes the volume, or an exporter would know from its state file what an earlier one was told.
forget() {
  stop
  docker volume rm proctree
}

echo "-- a bus that is not mounted is reported"
leave_two_in_a_stopped_unit
documented 1
cannot_ask_systemd
await logged 'Cannot ask systemd'
forget

bus=(-v /run/dbus:/run/dbus:ro)
echo "-- with /run/dbus it asks systemd, though uid 10137 has no account on the host"
documented 1 "${bus[@]}"
runs bpf 10137
asks_systemd
pid=$(docker inspect -f '{{.State.Pid}}' "$(exporter)")
connection=$(busctl list --unique --no-legend | awk -v pid="$pid" '$2 == pid {print $1}')
[[ $(busctl call org.freedesktop.DBus / org.freedesktop.DBus GetConnectionUnixUser s "$connection") == 'u 65534' ]] ||
  fail "its connection has more rights than nobody"
forget

echo "-- a start that is never root needs that account, and says so"
documented 2 "${bus[@]}"
cannot_ask_systemd
await logged 'the bus refused uid 10137'
forget
useradd --system --uid 10137 proctree_container 2>/dev/null
documented 2 "${bus[@]}"
asks_systemd
forget

echo "-- it takes the place of process-exporter's image in the usual Compose service, which does not share the host's pids"
mkdir /config
echo 'process_names: [{name: "{{.Comm}}", cmdline: [.+]}]' >/config/all.yaml
swapped() {
  docker run -d "$@" --privileged -p 127.0.0.1:10137:9256 -v /proc:/host/proc -v /config:/config proctree_exporter \
    --procfs /host/proc -config.path /config/all.yaml
  await serves '^namedprocess_namegroup_memory_bytes\{groupname="dockerd",memtype="resident"\} [1-9]'
}
swapped
await logged 'run its container as root'
stop
swapped --user 0
serves '^namedprocess_namegroup_memory_bytes\{groupname="dockerd",memtype="proportionalResident"\} [1-9]'
serves '^namedprocess_namegroup_read_bytes_total\{groupname="dockerd"\} '
if logged 'Groups lack'; then fail "root was denied a figure"; fi
stop

echo "-- the host's hidepid holds where its procfs is mounted, and not in a container's own"
mount -o remount,hidepid=invisible /proc
for line in 1 2; do
  documented $line
  runs procfs 10137
  serves '^proctree_census_restricted\{reason="hidepid"\} 1$'
  serves '^proctree_events_enabled 0$'
  stop
done
docker volume rm proctree
plain_run proctree_exporter
await serves '^proctree_census_restricted\{reason="hidepid"\} 0$'
stop
echo "-- all passed"
