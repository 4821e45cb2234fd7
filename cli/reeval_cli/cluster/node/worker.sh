# Pid 1 of a worker. It lives inside the first node's pid namespace, so it ends when the cluster does.
source node/common.sh
API=$FIRST_IP:6443

# Its one link leads to the first node, so it is as sealed as that is. /proc is still the first node's.
ip link add eth0 type veth peer name "node$NUMBER" netns /proc/1/ns/net
nsenter --net=/proc/1/ns/net ip -batch - <<ROUTES
link set node$NUMBER up
route add $NODE_IP dev node$NUMBER src $FIRST_IP
route add $PODS via $NODE_IP src $FIRST_IP
ROUTES
ip addr add "$NODE_IP" peer $FIRST_IP dev eth0
ip link set eth0 up
ip route add default via $FIRST_IP

umount --lazy /run /var/lib/kubelet # copies of the mounts of the first node's pods
ln -s "$CLUSTER/pki" pki
source node/isolate.sh
source node/configure.sh

keep containerd containerd --config containerd.toml
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.1; done
touch wants-images
while [[ -e wants-images ]]; do sleep 0.1; done # a pod that came before its image would try to pull it
run_pods ${TAINT:+--register-with-taints "$TAINT"}
touch booted
wait
