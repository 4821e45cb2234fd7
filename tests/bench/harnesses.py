"""What a cached harness adds to an attempt: its delivery and its files."""

from statistics import median

from tests.support import model_server_tour as tour
from tests.support.agents import SEALED, Lab, hello
from tests.support.cluster import Release, agent

RUNS = 5


def phases(lab: Lab, harness: dict) -> dict[str, float]:
    """Medians over attempts that run one at a time. An install is a pod of its own, and in none of them."""
    attempts = lab.start([harness], environment=SEALED, runs=RUNS, concurrency=1).wait(600).record["attempts"]
    assert all(attempt["outcome"] == "pass" for attempt in attempts), attempts
    return {phase: median(attempt["seconds"][phase] for attempt in attempts) for phase in ("start", "agent")}


def main(release: Release) -> None:
    with Lab(release) as lab:
        lab.serve_npm()
        model, bare = lab.model(hello), phases(lab, agent("echo hello"))["start"]
        print(f"no harness, until the first turn: {bare:.2f} s")
        for kind in tour.MODELS:
            took = phases(lab, lab.harness(kind, model))
            print(f"cached {kind}, added: {took['start'] - bare:.2f} s (its own shortest turn: {took['agent']:.2f} s)")
