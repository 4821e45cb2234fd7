"""Times `reeval analyze` on 2,000 attempts, saved and on the cluster. The nodes and the results are SIMULATED."""

import asyncio
import random
import tempfile
from pathlib import Path

from reeval_cli.records import save
from tests.bench import scale
from tests.bench.reports import figure
from tests.support.cluster import HELLO
from tests.support.records import CHECK, make_evidence, make_record
from tests.unit.grading.test_telling import OUTPUTS

ATTEMPTS = 2000
CALLS, FAILED_CALLS = 30, 6


def result(seed: str) -> dict:
    """A failure with 30 calls, of which 6 fail. Outputs are real ones, with numbers and paths that never repeat."""
    chance = random.Random(seed)

    def output() -> str:
        text = chance.choice(list(OUTPUTS.values()))
        return text.replace("/workspace", f"/tmp/{chance.getrandbits(32):x}").replace("1", str(chance.randrange(9999)))

    call, log = make_evidence()["transcript"][3], output()
    calls = [
        call | {"output": output(), "ok": bool(n % (CALLS // FAILED_CALLS)), "spent": 900 * n} for n in range(CALLS)
    ]
    message = f"it exited 1\n{log[-2000:]}"
    return {
        "summary": {
            "outcome": "fail",
            "message": message,
            "checks": [{"name": CHECK, "status": "fail", "message": message}],
        },
        "evidence": make_evidence() | {"transcript": calls, "checkLogs": {CHECK: log}, "calls": []},
    }


def large_run(folder: Path) -> None:
    record = make_record({arm: {f"case-{n}": "FF" for n in range(ATTEMPTS // 4)} for arm in ("plain", "skill")})
    for attempt in record["attempts"]:
        attempt |= result(attempt["id"])["summary"]
    save(folder, record, ((attempt["id"], result(attempt["id"])["evidence"]) for attempt in record["attempts"]))


def main(release) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        large_run(Path(scratch))
        figure("analyze, 2,000 saved attempts", 5, "analyze", scratch)
    with scale.simulated_nodes(release):
        run = scale.start(release, HELLO | scale.cases(ATTEMPTS // 10), runs=10, concurrency=scale.WIDTH)
        asyncio.run(scale.play_supervisors(release, ATTEMPTS, result, seconds=0))
        assert run.wait().status["counts"]["failed"] == ATTEMPTS
        figure("analyze, 2,000 attempts on the cluster", 5, "analyze", run.id, "-n", release.namespace)
