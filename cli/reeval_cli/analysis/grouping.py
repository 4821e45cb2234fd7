"""Counts a group of attempts by arm. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reeval_cli.records import facts
from reeval_operator.contracts.record import AttemptRecord, Record


class Share(NamedTuple):
    """How many of an arm's attempts are in a group."""

    eval: str
    cell: str
    arm: str  # its label in reports
    attempts: int
    of: int  # the arm's attempts that were not skipped


class Arms:
    def __init__(self, record: Record, attempts: Iterable[AttemptRecord]) -> None:
        """`attempts` are all that could be in a group."""
        self._sizes = Counter((each["eval"], each["cell"]) for each in attempts if each["outcome"] != "skipped")
        self._labels: dict[str, dict[str, str]] = defaultdict(dict)
        labels = facts.all_arm_labels(record)
        for name, cell in dict.fromkeys([*labels, *self._sizes]):
            self._labels[name][cell] = labels.get((name, cell), cell)

    def shares(self, group: Sequence[AttemptRecord]) -> list[Share]:
        """One for every arm of the group's evals, as an arm that is free of a cause says most about it."""
        counts = Counter((attempt["eval"], attempt["cell"]) for attempt in group)
        return [
            Share(name, cell, label, counts[name, cell], self._sizes[name, cell])
            for name in dict.fromkeys(name for name, _ in counts)
            for cell, label in self._labels[name].items()
            if self._sizes[name, cell]
        ]


def commonest(lines: Sequence[str]) -> int:
    """The place of the first line that has the commonest spelling."""
    return lines.index(Counter(lines).most_common(1)[0][0])
