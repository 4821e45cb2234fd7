"""Runs the cluster as one kind node, on machines where Docker works."""

import json

from reeval_cli.cluster import paths
from reeval_cli.cluster.errors import ClusterError
from reeval_cli.cluster.shell import run, say, succeeds, wait_until

NAME = "reeval-throwaway"
NODE = f"{NAME}-control-plane"
TEST_ZONE = f"""test:53 {{
  template IN A {{
    answer "{{{{ .Name }}}} 30 IN A {paths.TEST_ADDRESS}"
  }}
  template ANY ANY {{
    rcode NOERROR
  }}
}}
"""


def docker_works() -> bool:
    return succeeds("docker", "info")


def resume() -> bool:
    """Starts the node again if it was stopped, as after a reboot. Returns whether it still exists."""
    if not docker_works():
        raise ClusterError("the throwaway cluster runs in Docker, which does not answer. Start Docker, and try again.")
    found = run("docker", "ps", "--all", f"--filter=name=^{NODE}$", "--format={{.State}}").strip()
    if found and found != "running":
        say("Starting the stopped node")
        run("docker", "unpause" if found == "paused" else "start", NODE)
    if found and not wait_until(lambda: succeeds("kubectl", "get", "--raw=/readyz"), 120):
        raise ClusterError(f"Kubernetes does not answer in {NODE}. `reeval cluster down` deletes it, with its records.")
    return bool(found)


def start() -> None:
    say("Starting Kubernetes with kind")
    (paths.state() / "kind").touch()
    stop()  # a node may be left from a cache folder that was deleted
    run("kind", "create", "cluster", "--name", NAME, "--kubeconfig", paths.state() / "kubeconfig", "--wait", "3m")
    system = ("kubectl", "--namespace", "kube-system")
    corefile = run(*system, "get", "configmap/coredns", "--output=jsonpath={.data.Corefile}")
    run(*system, "patch", "configmap/coredns", "--patch", json.dumps({"data": {"Corefile": TEST_ZONE + corefile}}))
    run(*system, "rollout", "restart", "deployment/coredns")
    run(*system, "rollout", "status", "deployment/coredns", "--timeout=2m")


def stop() -> None:
    run("kind", "delete", "cluster", "--name", NAME, "--kubeconfig", paths.state() / "kubeconfig")


def load(image: str) -> None:
    run("kind", "load", "docker-image", "--name", NAME, image)
