# Pid 1, before it has a cgroup namespace: takes cgroups of its own, so that the kubelet sees no pods but ours.
set -euo pipefail
umask 022
read -r outer_pid _ </proc/self/stat # /proc is still the host's, or for a worker the first node's
echo "$outer_pid" >pid
name=reeval-$(cksum <<<"$STATE" | cut -d' ' -f1)

join() {
  echo "$1" >>cgroups # for `down` to remove
  echo $$ >"$1/cgroup.procs"
}

if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
  # Under v2 a cgroup with processes cannot hand controllers down, so ours goes beside the caller's, at the root.
  echo "+cpu +cpuset +memory +pids" >/sys/fs/cgroup/cgroup.subtree_control ||
    { echo "the root cgroup cannot hand down cpu, cpuset, memory and pids" >&2; exit 1; }
  mkdir -p "/sys/fs/cgroup/$name"
  join "/sys/fs/cgroup/$name"
else
  # Under v1 ours go inside the caller's, so that pods stay within the caller's limits.
  while IFS=: read -r _ controllers path; do
    ((NUMBER == 1)) || path= # a worker sees the first node's cgroup as the root
    parent=/sys/fs/cgroup/${controllers#name=}$path
    [[ $controllers && -d $parent ]] || continue
    mkdir -p "$parent/$name"
    for setting in cpuset.cpus cpuset.mems; do
      [[ ! -f $parent/$setting ]] || cat "$parent/$setting" >"$parent/$name/$setting"
    done
    # By default the whole cluster would get the share of one busy process.
    [[ ! -f $parent/cpu.shares ]] || echo $((2048 * $(nproc))) >"$parent/$name/cpu.shares"
    join "$parent/$name"
  done <<<"$(</proc/self/cgroup)"
fi

exec unshare --net --mount --uts --ipc --cgroup bash "$1"
