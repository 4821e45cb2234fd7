"""Runs the cluster as one kind node, on machines where Docker works."""

import json

from reeval_cli.cluster import paths
from reeval_cli.cluster.shell import attempt, run, say, succeeds

NAME = "reeval-throwaway"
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


def is_running() -> bool:
    return attempt("docker", "inspect", "--format={{.State.Running}}", f"{NAME}-control-plane").stdout.strip() == "true"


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
