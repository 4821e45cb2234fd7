"""Whole runs, from the command to its exit, with every default on: the policy, the canary, the diff and the records."""

import time
from statistics import median

from tests.support.cluster import HELLO, agent, until
from tests.support.prepare import WHEELS_IMAGE
from tests.support.timing import through_cli

REPEATS = 3
INSTALL = "python3 -m venv .venv && .venv/bin/pip install -q --no-index --find-links /wheels flask pytest requests rich"
WORKLOADS = {"one": (1, []), "many": (48, []), "setup": (24, [INSTALL])}


def spec(runs, setup):
    sandbox = {"image": WHEELS_IMAGE, "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}}
    return {
        "harnesses": [agent("echo hello > hello.txt")],
        "environments": [{"name": "bench", "spec": {"sandbox": sandbox, "setup": setup}}],
        "environment": "bench",
        "runs": runs,
        "evals": [HELLO],
    }


def through_kubectl(release, given):
    return release.start(**given).wait(900).status


def timed(release, interface, given):
    until(lambda: not release.get("pods", "-l", "app.kubernetes.io/component=attempt")["items"])
    time.sleep(3)  # the node is still clearing the last pods away
    began = time.perf_counter()
    assert interface(release, given)["outcome"] == "pass"
    return time.perf_counter() - began


def main(release):
    for name, (runs, setup) in WORKLOADS.items():
        given = spec(runs, setup)
        cli = median(timed(release, through_cli, given) for _ in range(REPEATS))
        print(f"{name}: CLI {cli:.2f} s, median of {REPEATS}; kubectl {timed(release, through_kubectl, given):.2f} s")
    print(f"ten times many: CLI {timed(release, through_cli, spec(480, [])):.1f} s")
