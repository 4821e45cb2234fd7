"""Planning and importing skills' own evals and Harbor tasks, as whole processes. Only the CLI reads these formats."""

import json
import tempfile
from pathlib import Path

from tests.bench.reports import REEVAL
from tests.support import harbor_tasks
from tests.support.cluster import call
from tests.support.manifests import tree
from tests.support.skills import skill
from tests.support.timing import timed

MODELS = ("--agent=claude-code:claude-sonnet-5", "--judge=claude-haiku-4-5")


def skills(folder, count):
    """Each has 8 cases of 6 statements and an input file, 20 trigger queries, and 10 references."""
    for name in (f"skill-{number}" for number in range(count)):
        cases = [
            {
                "prompt": f"Do task {case} of {name}. " * 10,
                "files": ["evals/files/input.txt"],
                "assertions": [f"Statement {number} of case {case} holds for {name}" for number in range(6)],
            }
            for case in range(8)
        ]
        queries = [{"query": f"Query {number} for {name}", "should_trigger": number < 10} for number in range(20)]
        evals = {"evals.json": json.dumps(cases), "triggers.json": json.dumps(queries), "files/input.txt": name}
        files = {f"references/{number}.md": f"{name} {number}\n" * 200 for number in range(10)}
        tree(folder / name, {"SKILL.md": skill(name)} | files | {f"evals/{path}": text for path, text in evals.items()})


def tasks(folder, count):
    """They take the kinds of task that the tests have in turn, among them those with steps and with skills."""
    kinds = [files for _, _, files in harbor_tasks.TASKS.values()]
    for number in range(count):
        harbor_tasks.write(folder / f"task-{number}", kinds[number % len(kinds)])


def main(_release):
    for noun, write, usual in (("skills", skills, 6), ("Harbor tasks", tasks, 90)):
        for count in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as name:
                write(folder := Path(name, "suite"), count)
                planned, done = timed(call, REEVAL, "run", folder, *MODELS, "--dry-run", "--json")
                written, _ = timed(call, REEVAL, "import", folder, *MODELS, "-o", Path(name, "out"))
                attempts = json.loads(done.stdout)["attempts"]
                print(f"{count} {noun}, {attempts:,} attempts: dry run {planned:.2f} s, import {written:.2f} s")
