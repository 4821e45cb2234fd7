# What the first node and the workers share. $STATE is the node's own folder, and $CLUSTER is the first node's.
set -euo pipefail
FIRST_IP=10.200.0.1
NODE_IP=10.200.0.$NUMBER
PODS=10.244.$((4 * (NUMBER - 1))).0/22
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/kubectl-cache

# keep NAME COMMAND...: runs a daemon for good, except while /run/reeval/hold/NAME exists.
keep() {
  local name=$1
  shift
  while true; do
    while [[ -e /run/reeval/hold/$name ]]; do sleep 0.1; done
    (echo $BASHPID >"/run/reeval/pids/$name" && exec "$@") || true
    sleep 0.5
  done >>"log/$name" 2>&1 &
}

# run_pods KUBELET_OPTION...: starts the daemons that make this a node, and waits until it is ready.
run_pods() {
  keep enforcer env NODE_NAME="node$NUMBER" API_HOST=$FIRST_IP python3 -S -m node.enforcer
  keep kubelet kubelet --config kubelet.yaml --kubeconfig kubeconfig --node-ip "$NODE_IP" "$@"
  keep kube-proxy kube-proxy --kubeconfig kubeconfig --proxy-mode nftables --cluster-cidr $PODS --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  until kubectl wait --for=condition=Ready "node/node$NUMBER"; do sleep 0.3; done &>/dev/null
}
