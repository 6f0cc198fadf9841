# shellcheck shell=bash disable=SC2154 # $work is from lib.sh

# start_api_server runs one on loopback, and writes $KUBECONFIG for it. The Prometheus Operator's kinds get
# stand-in definitions, which admit any field.
start_api_server() {
  openssl genrsa -out "$work/key" 2048
  echo check,admin,admin,system:masters >"$work/tokens"
  etcd --data-dir "$work/etcd" --unsafe-no-fsync &>"$work/etcd.log" &
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --endpoint-reconciler-type=none --cert-dir="$work" --token-auth-file="$work/tokens" --service-account-issuer=check \
    --service-account-key-file="$work/key" --service-account-signing-key-file="$work/key" &>"$work/apiserver.log" &
  {
    kubectl config set-cluster check --server=https://127.0.0.1:6443 --certificate-authority="$work/apiserver.crt"
    kubectl config set-credentials check --token=check
    kubectl config set-context check --cluster=check --user=check --namespace=proctree
    kubectl config use-context check
  } >/dev/null
  await kubectl get --raw /readyz

  for kind in PodMonitor PrometheusRule; do
    jq -n --arg kind $kind --arg plural "${kind,,}s" '{
      apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "\($plural).monitoring.coreos.com"},
      spec: {group: "monitoring.coreos.com", scope: "Namespaced", names: {kind: $kind, plural: $plural}, versions: [{
        name: "v1", served: true, storage: true, schema: {openAPIV3Schema: {type: "object", "x-kubernetes-preserve-unknown-fields": true}}}]}
    }' | kubectl create -f -
    await kubectl get $kind
  done
}

# start_cluster makes the VM of scripts/test-systemd a cluster of one node.
start_cluster() {
  start_api_server
  kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 &>"$work/scheduler.log" &
  kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --controllers=daemonset,serviceaccount,garbagecollector &>"$work/controllers.log" &
  bash kubelet-guest.sh --kubeconfig="$KUBECONFIG"
}
