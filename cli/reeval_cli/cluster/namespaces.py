"""Starts, enters and stops the node that runs Kubernetes' own binaries in Linux namespaces."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from reeval_cli.cluster import paths, prerequisites
from reeval_cli.cluster.errors import ClusterError
from reeval_cli.cluster.shell import SYSTEM_PATH, attempt, last_lines, say, wait_until

START_SECONDS = 180


def start() -> None:
    say("Starting Kubernetes in Linux namespaces")
    state = paths.state()
    # The node runs from a copy, so that it outlives an upgrade or the removal of this package.
    shutil.copytree(Path(__file__).with_name("node"), state / "node")
    # A socket stays in the network it was made in, so this one is the host's way in to the API server.
    with socket.create_server(("127.0.0.1", 0)) as listener, (state / "node.log").open("w") as log:
        node = subprocess.Popen(
            ["flock", "--close", "alive", "unshare", "--pid", "--fork", "bash", "node/launch.sh"],
            cwd=state,
            env={
                "PATH": f"{paths.tools()}:{SYSTEM_PATH}",
                "STATE": str(state),
                "API_PORT": str(listener.getsockname()[1]),
                "TEST_ADDRESS": paths.TEST_ADDRESS,
            },
            stdin=listener.fileno(),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    wait_until(lambda: (state / "booted").exists() or node.poll() is not None, START_SECONDS)
    if not (state / "booted").exists():
        stop()
        log_tail = last_lines((state / "node.log").read_text(), 8)
        raise prerequisites.cannot_run(f"the node did not start:\n{log_tail}\nEach daemon has a log in {state}/log")


def stop() -> None:
    if is_inside():
        raise ClusterError("the cluster cannot be stopped from inside it. Run this outside `reeval cluster exec`.")
    if paths.node_is_alive():
        os.kill(pid(), signal.SIGKILL)  # pid 1 of the namespace: every pod and daemon ends with it
        if not wait_until(lambda: not paths.node_is_alive(), 60):
            raise ClusterError(f"the node (pid {pid()}) has not ended a minute after SIGKILL. Try again later.")
    cgroups = paths.state() / "cgroups"
    for cgroup in cgroups.read_text().splitlines() if cgroups.exists() else []:
        attempt("find", cgroup, "-depth", "-type", "d", "-delete")


def pid() -> int:
    """Returns the pid that the node's first process has on the host."""
    return int((paths.state() / "pid").read_text())


def is_inside() -> bool:
    return Path("/run/reeval/state").resolve() == paths.state()


def entry() -> list[str]:
    """Returns a prefix that runs a command in the node's network and mounts, in the current folder."""
    if is_inside():
        return []
    return ["nsenter", "--target", str(pid()), "--net", "--mount", "--uts", "--ipc", "env", "--chdir", os.getcwd()]


def put_children_in_node() -> None:
    """Joins the node's pid namespace. (nsenter would fork to do so, and then pass on no signals.)

    This process can start no threads afterwards.
    """
    if is_inside():
        return
    with open(f"/proc/{pid()}/ns/pid") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
            raise ClusterError(f"cannot enter the cluster: {os.strerror(ctypes.get_errno())}. Run this as root.")
