# shellcheck shell=bash
# Starts a kubelet in the VM of scripts/test-systemd, for the static pods in /run/pods. Arguments go to the kubelet.
set -euo pipefail
# shellcheck source=/dev/null
. /in/lib.sh
jobs=(app browser child cron crowd daemon disowned escaped exec first forked helper init late launcher leader leak left
  login main nohup pane reader runner scope second server setsid shell side user window worker writer)

echo "-- the jobs, on the host and in an image"
for name in "${jobs[@]}"; do ln -s /bin/sleep "/usr/local/bin/job-$name"; done
ln -s /usr/bin/tail /usr/local/bin/job-hungry
mkdir -p /run/{image,pods,container-ids}
programs=(/bin/{sh,sleep,nohup,setsid})
ldd "${programs[@]}" | grep -o '/[^ :]*' | sort -u | xargs cp -L --parents -t /run/image
cp -P --parents -t /run/image /usr/local/bin/job-*
cp /usr/bin/catatonit /run/image/pause # with -P it waits and reaps, as the pause process of Kubernetes does
tar -cC /run/image . >/run/image.tar
docker import -c 'ENV PATH=/usr/local/bin:/bin' -c 'CMD ["/pause", "-P"]' /run/image.tar localhost/jobs:1
docker save -o jobs.tar localhost/jobs:1

echo "-- a kubelet, on a containerd of its own"
cat >/run/containerd.toml <<'TOML'
version = 2
root = "/var/lib/cri"
state = "/run/cri"
grpc.address = "/run/cri/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/jobs:1"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
TOML
systemd-run -q -u cri -p Type=notify -p KillMode=process -p Delegate=yes containerd --config /run/containerd.toml
for image in jobs.tar new.tar released.tar; do
  [[ ! -e $image ]] || ctr -a /run/cri/containerd.sock -n k8s.io image import $image
done
cat >/run/kubelet.yml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/cri/containerd.sock
cgroupDriver: systemd
staticPodPath: /run/pods
enableServer: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
resolvConf: ""
runtimeRequestTimeout: 10m
YAML
# The kubelet refuses a loopback address for its node. The bridge leads nowhere.
ip link add node type bridge
ip address add 192.0.2.1/32 dev node
ip link set node up
systemd-run -q -u kubelet /in/kubelet --config /run/kubelet.yml --node-ip 192.0.2.1 "$@"
await curl -fsS http://127.0.0.1:10248/healthz
