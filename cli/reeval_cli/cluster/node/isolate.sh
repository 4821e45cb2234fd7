# Gives the new namespaces their own mounts, cgroups and name. Nothing here shows on the host.
hostname "node$NUMBER"
mkdir -p log kubelet varlog /var/lib/kubelet /var/lib/cni
mount --make-rshared /
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/lib/cni
mount --bind kubelet /var/lib/kubelet
mount --bind varlog /var/log
mkdir -p /run/reeval/{pids,hold}
ln -s "$CLUSTER" /run/reeval/state

echo "nameserver $FIRST_IP" >resolv.conf
resolver=$(readlink -m /etc/resolv.conf) # often a link into /run, which is now empty
[[ $resolver != /run/* ]] || install -D /dev/null "$resolver"
mount --bind resolv.conf "$resolver"

# Mounted again inside the cgroup namespace, where our own cgroup is the root.
if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
  umount --lazy /sys/fs/cgroup
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir -p /sys/fs/cgroup/daemons
  echo $$ >/sys/fs/cgroup/daemons/cgroup.procs # a cgroup that hands controllers down may hold no process
  sed -E 's/\w+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
else
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup); do
    folder=${controllers#name=}
    mkdir "/sys/fs/cgroup/$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "/sys/fs/cgroup/$folder"
    [[ $folder != *,* ]] || for one in ${folder//,/ }; do ln -s "$folder" "/sys/fs/cgroup/$one"; done
  done
fi

# The kubelet would set these for the whole machine; show it the values that it wants instead.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  stand_in=$(mktemp -p /run)
  echo "${setting#*=}" >"$stand_in"
  [[ ! -e /proc/sys/${setting%=*} ]] || mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done

ip link set lo up
echo 1 >/proc/sys/net/ipv4/ip_forward
