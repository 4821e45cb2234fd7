"""Whole runs as root, beside the same without it, and `reeval verify` on Harbor tasks, which always run so."""

import tempfile
from pathlib import Path

from tests.support import harbor_tasks
from tests.support.cluster import HELLO, agent
from tests.support.timing import allowing_root, both_ways, command, timed


def spec(runs, *, root):
    return {
        "harnesses": [agent("echo hello >hello.txt" + "; echo changed >/etc/bench" * root)],
        "environments": [{"name": "bench", "spec": {"sandbox": {"root": root}}}],
        "environment": "bench",
        "runs": runs,
        "evals": [HELLO],
    }


def harbor(release, count):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            harbor_tasks.write(Path(folder, f"task-{number}"), harbor_tasks.prebuilt())
        took, record = timed(command, release, "verify", folder)
    assert record["outcome"] == "pass", record["attempts"][:2]
    print(f"verify, {count} Harbor tasks in {2 * count} attempts: {took:.2f} s")


def main(release):
    with allowing_root(release) as rooted:
        for size in (1, 10):
            both_ways(rooted, f"runs: {size}, without root", spec(size, root=False))
            both_ways(rooted, f"runs: {size}, as root", spec(size, root=True))
            harbor(rooted, size)
