"""Regrades stored tries without a pod. It is a process of its own, as only that can time out a user's regex.

Each line of its input asks about one try, and gets one line back.
"""

import json
import sys
from typing import Any

from reeval_operator.grading import regrade


def answer(asked: dict[str, Any]) -> dict[str, Any]:
    """The new `summary`, or else the kinds of step that a pod must take and whether any reads the agent's files."""
    steps, changed, summary = asked["steps"], asked["changed"], asked["summary"]
    try:
        with open(asked["evidence"], encoding="utf-8") as file:
            evidence = json.load(file)
    except (OSError, ValueError, RecursionError):
        return {"cannot": "its evidence is lost or damaged"}
    if "observed" not in evidence:
        unchanged = not changed and not summary.get("fault")
        return {"summary": summary} if unchanged else {"cannot": "its try ended without storing what checks need"}
    if regraded := regrade.regrade(steps, changed, summary, evidence):
        return {"summary": regraded}
    due = [steps[place] for place in regrade.Regrading(steps, changed, summary, evidence).due]
    return {"kinds": [step["kind"] for step in due], "readsFiles": any(map(regrade.reads_files, due))}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
