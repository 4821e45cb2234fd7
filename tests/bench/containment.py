"""What the operator does under runs that are large in each way. The nodes and the results are SIMULATED."""

import asyncio
import time

from tests.bench import scale
from tests.bench.reports import REEVAL
from tests.support import faults
from tests.support.cluster import HELLO, call, until

CHECKS = [f"check {number}" for number in range(63)]
STEPS = {"name": "large", "steps": [{"send": "Go"}, *({"name": name, "run": "true"} for name in CHECKS)]}


def noisy(pod):
    checks = [{"name": name, "status": "fail", "message": f"{pod} {name} {'noise ' * 330}"} for name in CHECKS]
    return scale.RESULT | {"summary": {"outcome": "fail", "message": checks[0]["message"], "checks": checks}}


def bulky(_):
    transcript = [{"type": "text", "text": "x" * 100_000}] * 370
    return scale.RESULT | {"evidence": scale.RESULT["evidence"] | {"transcript": transcript}}


def measure_memory(release, what, attempts, result):
    with scale.simulated_nodes(release) as operator:
        run = scale.start(release, STEPS | scale.cases(max(1, attempts // 10)), runs=min(10, attempts), concurrency=500)
        asyncio.run(scale.play_supervisors(run, attempts, result, seconds=1))
        counts = run.wait().status["counts"]
        assert counts["passed"] + counts["failed"] == attempts, counts
        call(REEVAL, "show", run.id, "-n", release.namespace)
        print(f"{attempts:,} attempts that {what}, and `show`: peak memory {faults.peak_megabytes(operator):.0f} MB")
        until(lambda: not run.owned())


def measure_cancel(release):
    variants = [f"variant-{number}" for number in range(20)]
    environments = [{"name": name, "spec": {"extends": "env", "rules": {"content": name}}} for name in variants]
    compare = {"compare": {"baseline": "env", "variants": variants}}
    with scale.simulated_nodes(release) as operator:
        began = time.perf_counter()
        alone = release.attempt("echo hello >hello.txt", HELLO["steps"]).wait() and time.perf_counter() - began
        began = time.perf_counter()
        run = scale.start(release, STEPS | compare | scale.cases(1190), environments=environments, runs=4)
        other = release.attempt("echo hello >hello.txt").wait() and time.perf_counter() - began
        total = until(lambda: run.status.get("counts", {}).get("running") and run.status["counts"]["total"])
        began = time.perf_counter()
        run.patch(cancel=True)
        run.wait()
        print(
            f"{total:,} attempts of 64 steps in 21 arms: cancelled in {time.perf_counter() - began:.1f} s, peak memory "
            f"{faults.peak_megabytes(operator):.0f} MB; a run beside it took {other:.1f} s, and {alone:.1f} s alone"
        )


def main(release):
    measure_cancel(release)
    measure_memory(release, "each post 37 MB at once", 4, bulky)
    measure_memory(release, "each fail 63 checks of 2 kB", 10_000, noisy)
