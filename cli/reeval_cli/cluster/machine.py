"""Tells whether this machine can hold a cluster at all. `bootstrap.py` asks this first, on Pythons as old as 3.8."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys


def why_no_docker() -> str | None:
    if not shutil.which("docker"):
        return "Docker is not installed"
    failure = failure_of("docker", "info")
    return failure and f"`docker info` fails ({failure})"


def why_no_namespaces() -> str | None:
    if sys.platform != "linux":
        return "this is not Linux"
    if os.geteuid() != 0:
        return "you are not root"
    if not (shutil.which("apt-get") or shutil.which("buildah")):
        return "root has no apt-get here to install containerd, buildah and the like with"
    failure = failure_of("unshare", "--pid", "--fork", "--net", "--mount", "--cgroup", "true")
    return failure and f"root may not make Linux namespaces here, as in a container without --privileged ({failure})"


def obstacle() -> str | None:
    """Says why neither kind nor Linux namespaces can work, or returns None if one of them can."""
    if (namespaces := why_no_namespaces()) and (docker := why_no_docker()):
        return f"it needs Docker, or root on Linux, but {docker} and {namespaces}. Start Docker, or be root"
    return None


def failure_of(*command: str) -> str | None:
    """Runs a command, and returns the first line of its complaint if it fails."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except OSError as error:
        return str(error)
    return (done.stderr.strip().partition("\n")[0] or f"exit code {done.returncode}") if done.returncode else None
