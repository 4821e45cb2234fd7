# Pid 1 of the cluster: starts the control plane and the first node, and starts again any daemon that ends.
source node/common.sh
API=127.0.0.1:$API_PORT

exec 3<&0 </dev/null # the host's listening socket

source node/isolate.sh
source node/configure.sh

# Both ends of the link stay in this namespace, so no packet can leave it. An uplink's route wins by its metric.
ip link add eth0 type veth peer name eth0-end
ip addr add $NODE_IP/24 dev eth0
ip addr add "$TEST_ADDRESS/32" dev lo
for link in eth0 eth0-end; do ip link set $link up; done
ip route add default dev eth0 metric 1000

# The host's port for the API server works in here too, so one kubeconfig serves both sides.
echo "$API_PORT" >/proc/sys/net/ipv4/ip_local_reserved_ports
nft -f - <<NFT
table ip node {
  chain api { type nat hook output priority -100; ip daddr 127.0.0.1 tcp dport $API_PORT redirect to 6443; }
  chain uplink { type nat hook postrouting priority 100; oifname "tap0" masquerade; }
}
NFT

keep relay python3 -S -m node.relay
exec 3<&-
mkfifo lifeline
sleep infinity <>lifeline & # an uplink ends when this does

keep containerd containerd --config containerd.toml
source node/control_plane.sh
run_pods
until kubectl get serviceaccount default; do sleep 0.3; done &>/dev/null
touch booted
wait
