"""Finds the checks that would build an effect in, because one of two arms lacks what they need."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from reeval_operator.contracts.attempt import Check
from reeval_operator.contracts.record import AttemptRecord


class Side:
    """One arm's attempts on one case."""

    def __init__(self, attempts: Sequence[AttemptRecord]) -> None:
        self.attempts = attempts
        marked = [check for check in self._checks() if "unavailable" in check or "lackedProgram" in check]
        self.not_given = {check["name"] for check in marked if check.get("unavailable")}
        if self.not_given and len(attempts) > 1:
            self.not_given -= {check["name"] for check in self._checks() if not check.get("unavailable")}
        self._no_program = {check["name"] for check in marked if check.get("lackedProgram")}

    def cannot_pass(self, other: "Side") -> set[str]:
        """The checks whose skill, MCP tool or program this arm lacked.

        A program counts only if the other arm had it from the start. If neither did, making it is part of the task.
        """
        if not self._no_program:
            return self.not_given
        decided = {check["name"] for check in self._checks() if check["status"] != "error"}
        other_had = {check["name"] for check in other._checks()} - other._no_program
        return self.not_given | ((self._no_program - decided) & other_had)

    def _checks(self) -> Iterator[Check]:
        return chain.from_iterable(attempt.get("checks", ()) for attempt in self.attempts)


def sides(attempts: Iterable[AttemptRecord]) -> dict[str, Side]:
    """One arm's attempts, by case."""
    by_case = defaultdict(list)
    for attempt in attempts:
        by_case[attempt["case"]].append(attempt)
    return {case: Side(each) for case, each in by_case.items()}


def passed(attempt: AttemptRecord, apart_from: Collection[str] = ()) -> bool | None:
    """Whether an attempt passed, had it not had these checks. None if it does not count, or ran no other check."""
    if attempt["outcome"] not in ("pass", "fail"):
        return None
    checks = attempt.get("checks")
    if not apart_from or not checks or attempt.get("cutShort"):
        return attempt["outcome"] == "pass"
    if all(check["name"] in apart_from for check in checks):
        return None
    return attempt["outcome"] == "pass" or all(one["status"] == "pass" or one["name"] in apart_from for one in checks)
