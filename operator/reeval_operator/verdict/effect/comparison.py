"""From outcomes to a word: picks the test, corrects for the eval's other comparisons and looks, and describes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reeval_operator.contracts.record import Lift, Word

from . import exact
from .interval import Estimate
from .schedule import ALPHA, MIN_COUNTED, levels
from .tally import Pair, Tally

UNDECIDED: Word = "can't tell yet"


@dataclass(frozen=True)
class Effect:
    """A variant against its baseline."""

    word: Word
    lift: float | None  # variant minus baseline, in -1..1; None when no case was counted on both sides
    low: float | None  # the interval excludes 0 exactly when the word is decided
    high: float | None
    p: float | None  # adjusted, so that decided <=> p <= 0.05; None when there was too little to test
    method: str
    population: str  # what the verdict speaks for
    more_runs: int | None  # per arm and case, that would tell if the observed rates held
    fixed: tuple[str, ...]
    broken: tuple[str, ...]

    def to_record(self) -> Lift | None:
        """The lift as records hold it, in points."""
        if self.lift is None or self.low is None or self.high is None:
            return None
        lift: Lift = {
            "points": 100 * self.lift,
            "low": 100 * self.low,
            "high": 100 * self.high,
            "method": self.method,
            "population": self.population,
            "fixed": list(self.fixed),
            "broken": list(self.broken),
        }
        if self.p is not None:
            lift["p"] = self.p
        if self.more_runs is not None:
            lift["moreRuns"] = self.more_runs
        return lift


class _Tested(NamedTuple):
    tally: Tally
    p: float | None  # adjusted
    level: float  # of its interval

    @property
    def word(self) -> Word:
        if self.p is None or self.p > ALPHA:
            return UNDECIDED
        return "helped" if Estimate.of(self.tally).lift > 0 else "made it worse"


def compare(pairs: Sequence[Pair]) -> list[Effect]:
    """The effect in each (baseline, variant) pair of one eval, corrected as one family."""
    return [_effect(tested) for tested in _test(pairs, None, None)]


def compare_sequentially(pairs: Sequence[Pair], ceiling: int, rounds: int) -> list[Effect]:
    """Like `compare`, as of the last planned look within `rounds` complete rounds. A decided effect stays as it is."""
    return [_effect(tested) for tested in _test(pairs, ceiling, max(rounds, 0))]


def words(pairs: Sequence[Pair], ceiling: int | None, rounds: int) -> list[Word]:
    """The words that `compare` gives, or with a ceiling `compare_sequentially`, found sooner without the figures."""
    return [tested.word for tested in _test(pairs, ceiling, rounds, words_only=True)]


def _test(pairs: Sequence[Pair], ceiling: int | None, rounds: int | None, *, words_only: bool = False) -> list[_Tested]:
    reached: dict[int | None, float] = {rounds: ALPHA}
    if ceiling is not None and rounds is not None:
        reached = {look: level for look, level in levels(ceiling).items() if look <= rounds}
    if not reached:
        return [_Tested(Tally(pair, rounds), None, ALPHA / len(pairs)) for pair in pairs]
    tested: dict[int, _Tested] = {}
    undecided = list(range(len(pairs)))
    for look, level in reached.items():
        # Decided comparisons leave the family, as in Holm's later steps.
        tallies = [Tally(pairs[index], look) for index in undecided]
        # Outside these one-sided bounds, the size of a p-value changes no word.
        bounds = (level / len(pairs) / 2, level / 2) if words_only else (0.0, 1.0)
        adjusted = _holm([_p_value(tally, bounds) for tally in tallies], level)
        for index, tally, p in zip(undecided, tallies, adjusted, strict=True):
            tested[index] = _Tested(tally, p, level / len(pairs))
        undecided = [index for index in undecided if tested[index].word == UNDECIDED]
    return list(tested.values())


def _p_value(tally: Tally, bounds: tuple[float, float]) -> float | None:
    """Two-sided: twice the one-sided p-value in the direction of the lift."""
    if tally.counted < MIN_COUNTED:
        return None
    lift = Estimate.of(tally).lift
    if not lift:
        return 1.0
    ahead = [(table if lift > 0 else table.swapped(), repeats) for table, repeats in tally.tables()]
    if len(tally) == 1:
        return min(1.0, 2 * exact.boschloo_between(ahead[0][0], *bounds))
    return min(1.0, 2 * exact.stratified(tuple(sorted(ahead))))


def _holm(p_values: Sequence[float | None], level: float) -> list[float | None]:
    """Holm's adjusted p-values, scaled so that those significant at `level` are at most ALPHA."""
    adjusted = list(p_values)
    largest = 0.0
    for rank, (p, index) in enumerate(sorted((p, index) for index, p in enumerate(p_values) if p is not None)):
        largest = max(largest, p * (len(p_values) - rank) * (ALPHA / level))
        adjusted[index] = min(1.0, largest)
    return adjusted


def _effect(tested: _Tested) -> Effect:
    """Adds the figures that describe one comparison."""
    (tally, p, level), word = tested, tested.word
    if not tally:
        return Effect(UNDECIDED, None, None, None, None, "no test", "no case counted on both sides", None, (), ())
    estimate = Estimate.of(tally)
    low, high = _agreeing(word, estimate.lift, *estimate.interval(level))
    return Effect(
        word=word,
        lift=estimate.lift,
        low=low,
        high=high,
        p=p,
        method=_method(tally),
        population="repeated runs of " + ("this one case" if len(tally) == 1 else f"these {len(tally)} cases"),
        more_runs=_more_runs(tally, estimate, level) if word == UNDECIDED else None,
        fixed=tally.flipped(1),
        broken=tally.flipped(-1),
    )


def _agreeing(word: Word, lift: float, low: float, high: float) -> tuple[float, float]:
    """Where the interval and the exact test differ about zero the test is right, so the nearer end moves."""
    just_past_zero = min(0.01, abs(lift) / 20)
    if word == "helped":
        return max(low, just_past_zero), high
    if word == "made it worse":
        return low, min(high, -just_past_zero)
    return min(low, 0.0), max(high, 0.0)


def _more_runs(tally: Tally, estimate: Estimate, level: float) -> int | None:
    if not estimate.lift:
        return None
    needed = max(MIN_COUNTED, tally.counted * estimate.growth_to_tell(level))
    return max(1, math.ceil((needed - tally.counted) / len(tally)))


def _method(tally: Tally) -> str:
    if len(tally) == 1:
        return "Boschloo's exact test"
    if all(table.baseline_counted == table.variant_counted == 1 for table, _ in tally.tables()):
        return "exact McNemar test"
    return "exact test stratified by case"
