"""What the benchmarks of whole commands share."""

import json
import tempfile
import time
from contextlib import contextmanager

from tests.bench.reports import REEVAL
from tests.support.cluster import Release, call, resource


def timed(work, *arguments):
    """Returns the seconds that the work took, and its result."""
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def command(release, name, *arguments):
    """Runs a command that starts a run, and returns the run's record. A gate may be missed, but nothing may break."""
    done = call(REEVAL, name, "-n", release.namespace, "--json", *arguments, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def through_cli(release, spec):
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(resource("EvalRun", "bench", spec), file)
        file.flush()
        return command(release, "run", file.name)


def both_ways(release, label, spec):
    """Prints how long a run takes through the CLI and through kubectl. Every attempt must pass."""
    cli, record = timed(through_cli, release, spec)
    kubectl, run = timed(lambda: release.run(**spec))
    assert record["outcome"] == run.status["outcome"] == "pass", record["attempts"][:1]
    print(f"{label}: CLI {cli:.2f} s, kubectl {kubectl:.2f} s")
    return record


@contextmanager
def allowing_root(release):
    """A second release, since the benchmarks' own keeps the default."""
    rooted = Release(f"{release.namespace}-root").install(sandbox={"allowRoot": True})
    try:
        yield rooted
    finally:
        rooted.kubectl("delete", "evalruns", "--all")
        rooted.helm("uninstall", "reeval")
