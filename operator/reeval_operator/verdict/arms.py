"""Counts an eval's attempts by arm, and puts each variant's effect beside its counts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from reeval_operator.api.steps import BEHAVIOUR_CHECKS
from reeval_operator.contracts.attempt import Arrival
from reeval_operator.contracts.record import Arm, AttemptRecord, CheckTally, Effort, Seen
from reeval_operator.plan import steps
from reeval_operator.plan.cells import Cell, Eval
from reeval_operator.verdict import effect, usage
from reeval_operator.verdict.effect.tally import FAILED, PASSED, UNCOUNTED
from reeval_operator.verdict.effects import Effects, complete_rounds

__all__ = ["checks_taken", "complete_rounds", "count", "is_decided"]

MOST_SEEN = 20
UNDECIDED = 2  # in an effect, it is FAILED
STATUSES = {"pass": PASSED, "fail": FAILED, "error": UNDECIDED}


def checks_taken(eval_: Eval) -> dict[int, str]:
    """The names of the checks that attempts take, by the place of their step. An attempt's come in this order."""
    verifying = eval_.cells[0].harness is None
    named = enumerate(zip(eval_.spec.steps, steps.check_rows(eval_), strict=True))
    return {
        place: name for place, (step, name) in named if name and not (verifying and step.choice in BEHAVIOUR_CHECKS)
    }


def is_decided(eval_: Eval, attempts: Sequence[AttemptRecord]) -> bool:
    return Effects(eval_, _counted_by_cell(eval_, attempts), complete_rounds(eval_, attempts)).are_decided()


def count(eval_: Eval, attempts: Sequence[AttemptRecord], *, ended: bool) -> tuple[list[Arm], Effects | None]:
    """An effect shows only once the eval has ended: peeking at it would raise the rate of false ones."""
    names, by_cell = list(checks_taken(eval_).values()), _counted_by_cell(eval_, attempts)
    statuses = {cell: _statuses(counted, len(names)) for cell, counted in by_cell.items()}
    arms = {cell.key: _arm(cell, by_cell[cell.key], statuses[cell.key], names) for cell in eval_.cells}
    for attempt in attempts:
        arms[attempt["cell"]]["errored"] += attempt["outcome"] == "infra-error"
        arms[attempt["cell"]]["replaced"] += max(attempt["tries"] - 1, 0)
    if not ended or not any(cell.against for cell in eval_.cells):
        return list(arms.values()), None
    effects = Effects(eval_, by_cell, complete_rounds(eval_, attempts))
    for variant, found in effects.of_attempts().items():
        arms[variant]["effect"] = found.word
        if lift := found.to_record():
            arms[variant]["lift"] = lift
        if seen := _seen(by_cell[variant], by_cell[effects.baselines[variant]]):
            arms[variant]["seen"] = seen
    _describe_checks(arms, by_cell, statuses, effects)
    return list(arms.values()), effects


def _counted_by_cell(eval_: Eval, attempts: Sequence[AttemptRecord]) -> dict[str, list[AttemptRecord]]:
    by_cell: dict[str, list[AttemptRecord]] = {cell.key: [] for cell in eval_.cells}
    for attempt in attempts:
        if attempt["outcome"] in ("pass", "fail"):
            by_cell[attempt["cell"]].append(attempt)
    return by_cell


def _statuses(attempts: list[AttemptRecord], width: int) -> NDArray[np.int8]:
    """A row for each attempt and a column for each check. Checks go by place, as a name can differ by case."""
    not_run, status = UNCOUNTED.to_bytes(signed=True), itemgetter("status")
    rows = (bytes(map(STATUSES.__getitem__, map(status, attempt.get("checks", ())))) for attempt in attempts)
    return np.frombuffer(b"".join(row.ljust(width, not_run)[:width] for row in rows), np.int8).reshape(
        len(attempts), width
    )


def _arm(cell: Cell, counted: list[AttemptRecord], statuses: NDArray[np.int8], names: list[str]) -> Arm:
    arm: Arm = {
        "key": cell.key,
        "name": cell.name,
        "harness": cell.harness_id,
        "role": cell.role,
        "passed": sum(attempt["outcome"] == "pass" for attempt in counted),
        "counted": len(counted),
        "errored": 0,
        "replaced": 0,
        "checks": [_tally(name, column) for name, column in zip(names, statuses.T, strict=True)],
    }
    if cell.against:
        arm["against"] = cell.against
    if undecided := int(((statuses == UNDECIDED).any(axis=1) & (statuses != FAILED).all(axis=1)).sum()):
        arm["undecided"] = undecided
    if models := {model for attempt in counted for model in attempt.get("models", ())}:
        arm["models"] = sorted(models)
    if counted:
        arm["interval"] = [round(100 * end, 1) for end in effect.rate_interval(arm["passed"], len(counted))]
        arm["effort"] = _effort(counted)
    return arm


def _tally(name: str, statuses: NDArray[np.int8]) -> CheckTally:
    passed, counted = int((statuses == PASSED).sum()), int((statuses != UNCOUNTED).sum())
    tally: CheckTally = {"name": name, "passed": passed, "counted": counted}
    if undecided := int((statuses == UNDECIDED).sum()):
        tally["undecided"] = undecided
    return tally


def _effort(attempts: list[AttemptRecord]) -> Effort:
    effort: Effort = {
        "seconds": round(fmean(attempt.get("seconds", {}).get("agent", 0) for attempt in attempts), 3),
        "tokens": round(fmean(usage.total(one["tokens"]) if "tokens" in one else 0 for one in attempts), 1),
        "toolCalls": round(fmean(attempt.get("toolCalls", 0) for attempt in attempts), 2),
    }
    metered = [attempt for attempt in attempts if "tokens" in attempt]
    if metered and all("usd" in attempt for attempt in metered):
        effort["usd"] = round(sum(attempt["usd"] for attempt in metered) / len(attempts), 6)
    if any(attempt.get("estimated") for attempt in metered):
        effort["estimated"] = True
    return effort


def _describe_checks(
    arms: dict[str, Arm],
    by_cell: dict[str, list[AttemptRecord]],
    statuses: dict[str, NDArray[np.int8]],
    effects: Effects,
) -> None:
    """Marks the checks that an arm cannot pass, and gives each of the others its own effect."""
    unfair = {cell: _places(attempts, effects.cannot_pass[cell]) for cell, attempts in by_cell.items()}
    for cell, places in unfair.items():
        for place in places:
            arms[cell]["checks"][place]["unavailable"] = True
    for variant, baseline in effects.baselines.items():
        left_out = effects.left_out[variant]
        for place in _places(by_cell[variant], left_out) | _places(by_cell[baseline], left_out):
            arms[variant]["checks"][place]["leftOut"] = True
    marks = {cell: np.where(each == UNDECIDED, np.int8(FAILED), each).T for cell, each in statuses.items()}
    for place in range(len(next(iter(marks.values())))):
        for variant, word in effects.of_check({cell: each[place] for cell, each in marks.items()}).items():
            if "leftOut" not in arms[variant]["checks"][place]:
                arms[variant]["checks"][place]["effect"] = word


def _places(attempts: list[AttemptRecord], names_by_case: Mapping[str, set[str]]) -> set[int]:
    """Where in the eval's checks these names stand."""
    places: dict[str, int] = {}
    for attempt in attempts:
        if names_by_case.get(attempt["case"], set()) - places.keys():
            checks = enumerate(attempt.get("checks", ()))
            places |= {one["name"]: place for place, one in checks if one["name"] in names_by_case[attempt["case"]]}
    return set(places.values())


def _seen(variant: list[AttemptRecord], baseline: list[AttemptRecord]) -> list[Seen]:
    """What the variant adds comes first. The rest may have changed too, so those least often seen come next."""
    loaded = Counter((one["kind"], one.get("server"), one["name"], one["loaded"]) for one in _arrivals(variant))
    listed = [attempt for attempt in baseline if "arrivals" in attempt]
    shared = {(one["kind"], one.get("server"), one["name"]) for one in _arrivals(listed[-1:])}
    seen: list[Seen] = [
        {
            "kind": kind,
            "name": f"{server}/{name}" if server else name,
            "added": (kind, server, name) not in shared,
            "loaded": loaded[kind, server, name, True],
        }
        for kind, server, name in dict.fromkeys(key[:3] for key in loaded)
    ]
    return sorted(seen, key=lambda one: (not one["added"], -one["loaded"] if one["added"] else one["loaded"]))[
        :MOST_SEEN
    ]


def _arrivals(attempts: list[AttemptRecord]) -> Iterator[Arrival]:
    return (arrival for attempt in attempts for arrival in attempt.get("arrivals", ()))
