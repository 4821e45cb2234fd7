"""Lays an eval's attempts out by arm, case and run, and tests each variant against its baseline."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from reeval_operator.contracts.record import AttemptRecord, Word
from reeval_operator.plan.cells import Cell, Eval
from reeval_operator.verdict import effect, fairness
from reeval_operator.verdict.effect import Effect, Grid
from reeval_operator.verdict.effect.tally import FAILED, PASSED, UNCOUNTED

MARKS = {True: PASSED, False: FAILED, None: UNCOUNTED}
SHARED_TOOL_NAMES = ("command", "edit", "read", "mcp", "skill", "other")  # these mean the same on every harness


def complete_rounds(eval_: Eval, attempts: Sequence[AttemptRecord]) -> int:
    """Quick attempts end first, so only whole rounds, in plan order, are a fair sample."""
    ended = Counter(attempt["run"] for attempt in attempts if attempt["outcome"] != "skipped")
    whole = len(eval_.cells) * len(eval_.cases)
    return next((run for run in range(eval_.runs) if ended[run + 1] < whole), eval_.runs)


class Effects:
    """The comparisons of one eval. Cells are named by their keys, and a comparison by its variant's."""

    def __init__(self, eval_: Eval, by_cell: dict[str, list[AttemptRecord]], rounds: int) -> None:
        self.baselines = {cell.key: cell.against for cell in eval_.cells if cell.against}
        self._by_cell, self._rounds = by_cell, rounds
        self._ceiling = eval_.runs if eval_.stop_early else None
        self._cases, self._runs = [case.name for case in eval_.cases], eval_.runs
        rows = {case: row for row, case in enumerate(self._cases)}
        self._places = {
            cell: np.array([rows[one["case"]] * eval_.runs + one["run"] - 1 for one in attempts], dtype=int)
            for cell, attempts in by_cell.items()
        }
        # By cell or comparison, and then by case: the names of checks.
        self.cannot_pass: dict[str, dict[str, set[str]]] = {cell: defaultdict(set) for cell in by_cell}
        self.left_out: dict[str, dict[str, set[str]]] = {variant: {} for variant in self.baselines}
        self.lost_a_program: set[str] = set()  # the variants that lack one which a check runs in their baseline
        self._find_unfair_checks(eval_)
        self._pairs = [
            (self._outcomes(baseline, variant), self._outcomes(variant, variant))
            for variant, baseline in self.baselines.items()
        ]

    def of_attempts(self) -> dict[str, Effect]:
        if self._ceiling:
            found = effect.compare_sequentially(self._pairs, self._ceiling, self._rounds)
        else:
            found = effect.compare(self._pairs)
        return dict(zip(self.baselines, found, strict=True))

    def are_decided(self) -> bool:
        return effect.UNDECIDED not in self._words(self._pairs).values()

    def of_check(self, marks: dict[str, NDArray[np.int8]]) -> dict[str, Word]:
        """`marks` has, by cell, how this check ended in each attempt."""
        grids = {cell: self._grid(cell, each) for cell, each in marks.items()}
        return self._words([(grids[baseline], grids[variant]) for variant, baseline in self.baselines.items()])

    def could_show_a_loss(self) -> dict[str, bool]:
        """Whether the test would decide, at these counts, if every baseline attempt passed and no variant's did."""

        def as_if(grid: Grid, mark: int) -> Grid:
            return Grid(grid.cases, np.where(grid.marks == UNCOUNTED, grid.marks, np.int8(mark)))

        worst = [(as_if(baseline, PASSED), as_if(variant, FAILED)) for baseline, variant in self._pairs]
        return {variant: word != effect.UNDECIDED for variant, word in self._words(worst).items()}

    def passed_any(self, cell: str) -> bool:
        """Whether an attempt passed every check that this arm could pass."""
        excused = self.cannot_pass[cell]
        return any(fairness.passed(attempt, excused.get(attempt["case"], ())) for attempt in self._by_cell[cell])

    def _words(self, pairs: list[tuple[Grid, Grid]]) -> dict[str, Word]:
        return dict(zip(self.baselines, effect.words(pairs, self._ceiling, self._rounds), strict=True))

    def _find_unfair_checks(self, eval_: Eval) -> None:
        sides = {cell: fairness.sides(attempts) for cell, attempts in self._by_cell.items()}
        cells = {cell.key: cell for cell in eval_.cells}
        for variant, baseline in self.baselines.items():
            for cell, other in ((baseline, variant), (variant, baseline)):
                foreign = _foreign_tools(eval_, cells[cell], cells[other], self._by_cell[cell])
                for case in sides[cell].keys() & sides[other].keys():
                    lacking = sides[cell][case].cannot_pass(sides[other][case])
                    if cell == variant and lacking - sides[cell][case].not_given:
                        self.lost_a_program.add(variant)
                    if names := lacking | foreign.get(case, set()):
                        self.cannot_pass[cell][case] |= names
                        self.left_out[variant][case] = names | self.left_out[variant].get(case, set())

    def _outcomes(self, cell: str, comparison: str) -> Grid:
        left_out = self.left_out[comparison]
        marks = [MARKS[fairness.passed(one, left_out.get(one["case"], ()))] for one in self._by_cell[cell]]
        return self._grid(cell, np.array(marks, np.int8))

    def _grid(self, cell: str, marks: NDArray[np.int8]) -> Grid:
        grid = np.full(len(self._cases) * self._runs, UNCOUNTED, np.int8)
        grid[self._places[cell]] = marks
        return Grid(self._cases, grid.reshape(-1, self._runs)[:, : self._rounds])


def _foreign_tools(eval_: Eval, cell: Cell, other: Cell, attempts: list[AttemptRecord]) -> dict[str, set[str]]:
    """The checks, by case, that name a tool which this arm never called and which may be another harness's own."""
    names: dict[str, set[str]] = defaultdict(set)
    if not cell.harness or not other.harness or cell.harness.kind == other.harness.kind:
        return names
    for place, step in enumerate(step for step in eval_.spec.steps if step.is_check):
        if step.called_tool and step.called_tool.name not in SHARED_TOOL_NAMES:
            taken = [(one["case"], check) for one in attempts for check in one.get("checks", [])[place : place + 1]]
            if all(check["status"] == ("pass" if step.negated else "fail") for _, check in taken):
                for case, check in taken:
                    names[case].add(check["name"])
    return names
