"""What the page's script reads. Each attempt's evidence is compressed apart, and opened only when it is looked at."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any

from reeval_cli.output.text import plain
from reeval_cli.records import facts
from reeval_cli.report import wording
from reeval_cli.report.html import grid
from reeval_cli.report.transcript import tool_title
from reeval_operator.contracts.attempt import Evidence
from reeval_operator.contracts.record import Record

# One text keeps its share of TEXT_BUDGET characters, within these bounds, so that a large run's page still opens.
TEXT_BUDGET, SHORTEST, LONGEST = 8_000_000, 4_000, 200_000


def data(record: Record, evidence: Iterable[tuple[str, Evidence]], reference: str) -> dict[str, Any]:
    limit = min(LONGEST, max(SHORTEST, TEXT_BUDGET // max(1, len(record["attempts"]))))
    labels = facts.all_arm_labels(record)
    roles = {(verdict["name"], arm["key"]): arm["role"] for verdict in record["evals"] for arm in verdict["arms"]}
    partners = {key: value for verdict in record["evals"] for key, value in grid.partners(record, verdict).items()}
    attempts = [
        {
            **{key: value for key, value in attempt.items() if key in ("id", "eval", "case", "outcome", "checks")},
            "label": facts.attempt_label(attempt, labels, with_eval=False),
            "role": roles.get((attempt["eval"], attempt["cell"])),
            "partner": partners.get(attempt["id"]),
            "totals": wording.attempt_totals(attempt),
            "message": wording.own_message(attempt),
            "arrivals": wording.arrival_lines(attempt),
            "setup": wording.setup_lines(attempt.get("setup", [])),
        }
        for attempt in record["attempts"]
    ]
    return {
        "reference": plain(reference),
        "attempts": tidy(attempts, limit),
        "evidence": {attempt_id: packed(each, limit) for attempt_id, each in evidence},
    }


def packed(evidence: Evidence, limit: int) -> str:
    events = [
        {**each, "title": tool_title(each)} if each["type"] == "tool" else each for each in evidence["transcript"]
    ]
    text = json.dumps(tidy({**evidence, "transcript": events, "calls": []}, limit))
    return base64.b64encode(zlib.compress(text.encode(), level=1)).decode()


def tidy(value: Any, limit: int) -> Any:
    """The same JSON, with every text plain and at most about `limit` characters long."""
    if isinstance(value, str):
        if len(value) > limit:
            gap = f"\n… {len(value) - limit:,} characters left out; `reeval logs -v` has them …\n"
            value = value[: limit // 2] + gap + value[-limit // 2 :]
        return plain(value)
    if isinstance(value, dict):
        return {plain(key): tidy(item, limit) for key, item in value.items()}
    return [tidy(item, limit) for item in value] if isinstance(value, list) else value
