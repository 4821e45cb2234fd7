"""What a real run prints while it goes, and what its readers make of it and of its regrade."""

import json
import re

from tests.support.cluster import agent, resource, unique
from tests.support.manifests import write

SCRIPT = 'sleep 4; echo "said $WORD" | tee out.txt; [ "$WORD" = hello ] || exit 3'


def manifest(name, wanted):
    setup = ["echo first", "sleep 3", f"echo {name}"]  # the name keeps an earlier run's snapshot from standing in
    environments = [
        {"name": arm, "spec": {"setup": setup, "snapshot": "always", "env": [{"name": "WORD", "value": word}]}}
        for arm, word in (("curt", "no"), ("polite", "hello"))
    ]
    steps = [{"send": "Greet."}, {"keep": ["out.txt"]}, {"run": "true", "weight": 3}, {"reply": {"contains": wanted}}]
    evals = [{"name": name, "compare": {"baseline": "curt", "variants": ["polite"]}, "steps": steps}]
    spec = {"harnesses": [agent(SCRIPT)], "environments": environments, "evals": evals, "runs": 1}
    return resource("EvalRun", name, spec)


def test_a_run_is_told_as_it_happens_and_its_regrade_counts_once(release, tmp_path):
    name, first, second = unique("told"), tmp_path / "runs/first", tmp_path / "runs/second"
    done = release.reeval("run", write(tmp_path, manifest(name, "goodbye")), "-v", "-o", first)
    assert done.stdout.startswith("Can't tell yet whether polite (changes the variable WORD)"), (
        done.stdout + done.stderr
    )
    assert re.search(r"polite +0 of 1 +75", done.stdout), done.stdout

    def first_time(text):
        return next(line[:8] for line in done.stderr.splitlines() if text in line)

    # Told only at an attempt's end, each pair would share its second.
    assert first_time("$ echo first → exit 0") != first_time("$ sleep 3 → exit 0"), done.stderr
    assert first_time("prompt: Greet.") != first_time("turn 1 "), done.stderr
    assert done.stderr.count("$ echo first") <= 2  # once for each setup pod, and not again for its attempts
    assert "✗ turn 1 failed: the agent exited" in done.stderr and "setting up" in done.stderr
    assert {path.read_text() for path in first.glob("attempts/*/kept/out.txt")} == {"said no\n", "said hello\n"}

    run_id = json.loads((first / "record.json").read_text())["id"]
    regraded = release.reeval("regrade", run_id, write(tmp_path, manifest(name, "hello")), "-o", second)
    assert "this is a regrade, which flipped 1 outcome" in regraded.stdout, regraded.stdout + regraded.stderr
    sql = "SELECT count(*) AS attempts, sum(passed) AS passed FROM attempts"
    assert json.loads(release.reeval("query", sql, tmp_path / "runs", "--json").stdout) == [
        {"attempts": 2, "passed": 1}
    ]
