"""A regrade of a check on the transcript, from the command to its exit. The first run's results are SIMULATED."""

import asyncio
import json
import tempfile
import time

from tests.bench import scale
from tests.bench.reports import REEVAL
from tests.support.cluster import call, resource

OBSERVED = {"hosts": [], "skillsPresent": [], "skillsLoaded": [], "used": {}, "partial": [], "spent": 5}
TRANSCRIPT = [{"type": "text", "text": "word " * 200}] * 50 + [{"type": "text", "text": "hello"}]
FAILED = {"name": "greets", "status": "fail", "message": "it does not"}
RESULT = {
    "summary": {"outcome": "fail", "message": "it does not", "checks": [FAILED], "turnsEnded": True, "finalFiles": {}},
    "evidence": scale.RESULT["evidence"] | {"transcript": TRANSCRIPT, "observed": OBSERVED},
}


def measure(release, attempts):
    steps = [{"send": "Go"}, {"name": "greets", "reply": {"contains": "goodbye"}}]
    run = scale.start(release, {"name": "eval", "steps": steps} | scale.cases(attempts // 10), runs=10, concurrency=500)
    asyncio.run(scale.play_supervisors(run, attempts, lambda _: RESULT, seconds=0))
    spec = release.get("evalrun", run.wait().name)["spec"]
    spec["evals"][0]["steps"][1]["reply"] = {"matches": "^hel+o$"}
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(resource("EvalRun", "bench", spec), file)
        file.flush()
        began = time.perf_counter()
        record = json.loads(call(REEVAL, "regrade", run.id, file.name, "--json", "-n", release.namespace).stdout)
        took = time.perf_counter() - began
    assert record["counts"]["passed"] == len(record["flipped"]) == attempts
    print(f"{attempts:,} attempts with 50 kB transcripts: {took:.1f} s")


def main(release):
    with scale.simulated_nodes(release):
        for attempts in (100, 1000):
            measure(release, attempts)
