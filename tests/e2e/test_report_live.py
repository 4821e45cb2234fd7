"""What a real run prints while it goes, and what its readers make of it and of its regrade."""

import json
import re
import subprocess

from tests.support.beacon import Beacon
from tests.support.cluster import agent, resource, unique
from tests.support.manifests import write

SCRIPT = 'echo "said $WORD" | tee out.txt; [ "$WORD" = hello ] || exit 3'


def waiting_for(beacon):
    return f"curl -fsS http://beacon.test:{beacon.port}"


def manifest(name, wanted, in_setup, in_turn):
    # The name keeps an earlier run's snapshot from standing in.
    setup = ["echo first", waiting_for(in_setup), f"echo {name}"]
    environments = [
        {"name": arm, "spec": {"setup": setup, "snapshot": "always", "env": [{"name": "WORD", "value": word}]}}
        for arm, word in (("curt", "no"), ("polite", "hello"))
    ]
    steps = [{"send": "Greet."}, {"keep": ["out.txt"]}, {"run": "true", "weight": 3}, {"reply": {"contains": wanted}}]
    evals = [{"name": name, "compare": {"baseline": "curt", "variants": ["polite"]}, "steps": steps}]
    spec = {
        "harnesses": [agent(f"{waiting_for(in_turn)} >/dev/null; {SCRIPT}")],
        "environments": environments,
        "evals": evals,
        "runs": 1,
    }
    return resource("EvalRun", name, spec)


def run_held_until_told(command, gates):
    """Each beacon holds the run until its line has been printed, so a run that is told only at its end never ends."""
    told = ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            told += line
            for text, beacon in gates.items():
                if text in line:
                    beacon.gate.set()
        return subprocess.CompletedProcess(command, None, process.stdout.read(), told)


def test_a_run_is_told_as_it_happens_and_its_regrade_counts_once(release, tmp_path):
    name, first, second = unique("told"), tmp_path / "runs/first", tmp_path / "runs/second"
    with Beacon() as in_setup, Beacon() as in_turn:
        command = release.cli("run", write(tmp_path, manifest(name, "goodbye", in_setup, in_turn)), "-v", "-o", first)
        done = run_held_until_told(command, {"$ echo first → exit 0": in_setup, "prompt: Greet.": in_turn})
    assert done.stdout.startswith("Can't tell yet whether polite (changes the variable WORD)"), (
        done.stdout + done.stderr
    )
    assert re.search(r"polite +0 of 1 +75", done.stdout), done.stdout

    assert done.stderr.count("$ echo first") <= 2  # once for each setup pod, and not again for its attempts
    assert "✗ turn 1 failed: the agent exited" in done.stderr and "setting up" in done.stderr
    assert {path.read_text() for path in first.glob("attempts/*/kept/out.txt")} == {"said no\n", "said hello\n"}

    run_id = json.loads((first / "record.json").read_text())["id"]
    mended = write(tmp_path, manifest(name, "hello", in_setup, in_turn))
    regraded = release.reeval("regrade", run_id, mended, "-o", second)
    assert "this is a regrade, which flipped 1 outcome" in regraded.stdout, regraded.stdout + regraded.stderr
    sql = "SELECT count(*) AS attempts, sum(passed) AS passed FROM attempts"
    assert json.loads(release.reeval("query", sql, tmp_path / "runs", "--json").stdout) == [
        {"attempts": 2, "passed": 1}
    ]
