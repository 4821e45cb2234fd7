"""An eval's attempts by case and arm, and which of them to show side by side. Pure."""

from collections import defaultdict
from typing import NamedTuple

from reeval_operator.contracts.record import AttemptRecord, EvalVerdict, Record


class Row(NamedTuple):
    case: str
    flips: list[str]  # `broke`, `fixed`, or both where variants differ
    cells: list[list[AttemptRecord]]  # one for each arm


def rows(record: Record, verdict: EvalVerdict) -> list[Row]:
    """Cases that a variant broke, then those it fixed, then the others that did not pass, then the rest."""
    by_case: dict[str, dict[str, list[AttemptRecord]]] = defaultdict(lambda: defaultdict(list))
    for attempt in record["attempts"]:
        if attempt["eval"] == verdict["name"]:
            by_case[attempt["case"]][attempt["cell"]].append(attempt)
    lifts = [arm["lift"] for arm in verdict["arms"] if "lift" in arm]
    flipped = {
        "broke": {case for lift in lifts for case in lift["broken"]},
        "fixed": {case for lift in lifts for case in lift["fixed"]},
    }
    found = [
        Row(case, [word for word in flipped if case in flipped[word]], [cells[arm["key"]] for arm in verdict["arms"]])
        for case, cells in by_case.items()
    ]
    return sorted(found, key=urgency)


def urgency(row: Row) -> tuple[bool, bool, bool]:
    fine = all(attempt["outcome"] in ("pass", "skipped") for cell in row.cells for attempt in cell)
    return "broke" not in row.flips, "fixed" not in row.flips, fine


def partners(record: Record, verdict: EvalVerdict) -> dict[str, str]:
    """Picks an attempt to show beside each: of the same case, and from the other side if there is a compare."""
    arms = verdict["arms"]
    across = [
        [
            index
            for index, other in enumerate(arms)
            if arm.get("against") == other["key"] or other.get("against") == arm["key"]
        ]
        for arm in arms
    ]
    found = {}
    for row in rows(record, verdict):
        for cell, opposite in zip(row.cells, across, strict=True):
            others = [attempt for index in opposite for attempt in row.cells[index]] if opposite else cell
            examples = {each["outcome"]: each["id"] for each in reversed(others) if each["outcome"] in ("pass", "fail")}
            for attempt in cell:
                # The telling partner is one that ended the other way.
                unlike = examples.get("fail" if attempt["outcome"] == "pass" else "pass")
                if partner := unlike or (next(iter(examples.values()), None) if opposite else None):
                    found[attempt["id"]] = partner
    return found
