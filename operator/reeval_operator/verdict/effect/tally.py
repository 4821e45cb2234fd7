"""Two arms' outcomes, counted case by case."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# One arm: by case name, indexed by run number. None is an attempt that does not count.
Outcomes = Mapping[str, Sequence[bool | None]]
PASSED, FAILED, UNCOUNTED = 1, 0, -1


class Grid(NamedTuple):
    """One arm's outcomes as an array, which large evals need: a row for each case, and a column for each run."""

    cases: Sequence[str]
    marks: NDArray[np.int8]


Pair = tuple[Outcomes, Outcomes] | tuple[Grid, Grid]  # a baseline and its variant


class Table(NamedTuple):
    """One case's counts on both sides."""

    baseline_passed: int
    baseline_counted: int
    variant_passed: int
    variant_counted: int

    def swapped(self) -> "Table":
        return Table(self.variant_passed, self.variant_counted, self.baseline_passed, self.baseline_counted)


class Tally:
    """The cases that were counted on both sides, over the leading `rounds` runs or all of them."""

    def __init__(self, pair: Pair, rounds: int | None = None) -> None:
        grids = _grids(pair)
        marks = [grid.marks[:, :rounds] for grid in grids]
        counts = np.array([found.sum(axis=1) for side in marks for found in (side == PASSED, side != UNCOUNTED)])
        self._cases, self._rows = grids[0].cases, np.flatnonzero(counts[1] * counts[3])
        self.counts: NDArray[np.int64] = counts[:, self._rows]  # a row for each field of Table

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def counted(self) -> int:
        """The attempts on the side that has fewer."""
        return int(min(self.counts[1].sum(), self.counts[3].sum()))

    def tables(self) -> list[tuple[Table, int]]:
        """Each distinct table, and how many cases have it."""
        shape = (int(self.counts.max()) + 1,) * 4
        keys, repeats = np.unique(np.ravel_multi_index(tuple(self.counts), shape), return_counts=True)
        distinct = np.transpose(np.unravel_index(keys, shape)).tolist()
        return [(Table(*counts), times) for counts, times in zip(distinct, repeats.tolist(), strict=True)]

    def flipped(self, direction: int) -> tuple[str, ...]:
        """The cases whose pass rate moved up (1) or down (-1) by more than a half."""
        baseline_passed, baseline_counted, variant_passed, variant_counted = self.counts
        ahead = variant_passed * baseline_counted - baseline_passed * variant_counted
        rows = self._rows[2 * direction * ahead > baseline_counted * variant_counted]
        return tuple(self._cases[row] for row in rows.tolist())


def _grids(pair: Pair) -> tuple[Grid, Grid]:
    baseline, variant = pair
    if isinstance(baseline, Grid) and isinstance(variant, Grid):
        return baseline, variant
    assert isinstance(baseline, Mapping) and isinstance(variant, Mapping)
    cases = [case for case in baseline if case in variant]
    return _grid(baseline, cases), _grid(variant, cases)


def _grid(outcomes: Outcomes, cases: list[str]) -> Grid:
    marks = np.full((len(cases), max((len(outcomes[case]) for case in cases), default=0)), UNCOUNTED, np.int8)
    for row, case in zip(marks, cases, strict=True):
        row[: len(outcomes[case])] = [UNCOUNTED if passed is None else passed for passed in outcomes[case]]
    return Grid(cases, marks)
