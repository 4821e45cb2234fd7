"""Whole runs that are graded by a score file, and by a judge. The judge's model is scripted, and answers at once."""

from tests.support.agents import Lab
from tests.support.cluster import agent
from tests.support.model_server import judging
from tests.support.timing import both_ways

RUNS = 8
WORK = agent("for n in $(seq 10); do seq 200 >$n.txt; done; echo done")


def spec(checks, **more):
    return {"harnesses": [WORK], "runs": RUNS, "evals": [{"name": "e", "steps": [{"send": "Go"}, *checks]}], **more}


def scored(tests):
    report = f"""(echo '<testsuite>'; seq -f '<testcase name="t%g"/>' {tests}; echo '</testsuite>') >/tmp/tests.xml"""
    return spec([{"run": report, "scoreFrom": "/tmp/tests.xml"}])


def judged(statements, judge):
    shown = {"transcript": True, "changedFiles": True}
    return spec([{"judge": {"question": f"Does {number} hold?", **shown}} for number in range(statements)], judge=judge)


def main(release):
    with Lab(release) as lab:
        model = lab.model(judging(lambda *_: True))
        judge = lab.provider(model, "anthropic/claude-haiku-4-5")
        for size in (1, 10):
            both_ways(release, f"{RUNS} attempts, scored by {1000 * size:,} JUnit tests", scored(1000 * size))
            before = len(model.requests)
            both_ways(release, f"{RUNS} attempts, judged on {6 * size} statements", judged(6 * size, judge))
            print(f"  requests to the judge in each run: {(len(model.requests) - before) // 2}")
