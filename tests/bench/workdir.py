"""What `workdir` on a project of 500 MB adds to an attempt."""

import time
from statistics import median

from reeval_cli.cluster import images
from tests.support import prepare
from tests.support.cluster import ROOT
from tests.support.scenes import Scenes, scene

PROJECT = ROOT / "tests/support/project"
PROJECT_IMAGE = f"localhost/reeval-test-project:{images.digest(PROJECT)}"


def measured(release, **sandbox):
    """The seconds of a whole run of one attempt, and that attempt's own by phase."""
    one = scene(
        {"send": "echo hello >hello.txt"}, {"run": "test -s hello.txt"}, sandbox={"image": PROJECT_IMAGE} | sandbox
    )
    began = time.perf_counter()
    attempt = Scenes(release, {"one": one}).passed("one")
    return time.perf_counter() - began, attempt["seconds"]


def main(release):
    prepare._load(PROJECT_IMAGE, lambda _: [PROJECT])
    pairs = [(measured(release), measured(release, workdir="/testbed")) for _ in range(5)]
    added = median(within[0] - without[0] for without, within in pairs)
    phases = {
        name: median(within[1][name] - without[1][name] for without, within in pairs) for name in ("start", "diff")
    }
    print(
        f"workdir adds {added:.2f} s, median of 5: {phases['start']:.2f} s to copy, {phases['diff']:.2f} s for the diff"
    )
