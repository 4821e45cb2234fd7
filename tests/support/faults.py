"""Ways to break a release of the throwaway cluster."""

import os
import re
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.cluster import call, until


def pods_of(release, component):
    pods = release.get("pods", "-l", f"app.kubernetes.io/component={component}")["items"]
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def process_of(release, component):
    """The pid on the node, or None while it is not running."""
    return next(filter(None, (process_in(pod["metadata"]["name"]) for pod in pods_of(release, component))), None)


def process_in(pod_name):
    return _process(f"HOSTNAME={pod_name}")


def supervisor_of(run):
    (pod,) = run.owned()
    return _process(f"REEVAL_POD_UID={pod['metadata']['uid']}")


def _process(variable):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = variable.encode() in (process / "environ").read_bytes().split(b"\0")
            if is_ours and re.search(
                rb"reeval_operator\.(controller|gateway|supervisor)", (process / "cmdline").read_bytes()
            ):
                return int(process.name)
    return None


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def kill(release, component):
    """With no warning. The pod goes too, as the kubelet would wait ever longer to restart it."""
    pods = pods_of(release, component)
    if pid := process_of(release, component):
        os.kill(pid, signal.SIGKILL)
    for pod in pods:
        release.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false", "--ignore-not-found")


def ready(release, component):
    def is_ready(pod):
        return any(container["ready"] for container in pod["status"].get("containerStatuses", []))

    until(lambda: any(map(is_ready, pods_of(release, component))))


@contextmanager
def down(release, component):
    release.kubectl("scale", f"deployment/reeval-{component}", "--replicas=0")
    try:
        until(lambda: not release.get("pods", "-l", f"app.kubernetes.io/component={component}")["items"])
        yield
    finally:
        release.kubectl("scale", f"deployment/reeval-{component}", "--replicas=1")
        ready(release, component)


def in_operator(release, script):
    return release.kubectl("exec", "deployment/reeval-operator", "--", "sh", "-c", script).stdout


def assert_nothing_left(run):
    until(lambda: not run.owned("pods,networkpolicies,secrets"), 60)


def metrics(release):
    address = pods_of(release, "operator")[0]["status"]["podIP"]
    return call("curl", "-fsS", "--noproxy", "*", f"http://{address}:8080/metrics").stdout
