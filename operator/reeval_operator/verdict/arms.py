"""Counts an eval's attempts by arm, and tests each variant against its baseline."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from reeval_operator.contracts.record import Arm, AttemptRecord, CheckTally, Effort, Lift
from reeval_operator.plan.cells import Cell, Eval
from reeval_operator.plan.steps import check_names
from reeval_operator.verdict import effect, usage
from reeval_operator.verdict.effect import Effect

Score = Callable[[AttemptRecord], bool | None]


def passed(attempt: AttemptRecord) -> bool | None:
    return {"pass": True, "fail": False}.get(attempt["outcome"])


def _passed_check(name: str) -> Score:
    def score(attempt: AttemptRecord) -> bool | None:
        ran = (check["status"] == "pass" for check in attempt.get("checks", []) if check["name"] == name)
        return None if passed(attempt) is None else next(ran, None)

    return score


def complete_rounds(eval_: Eval, attempts: Sequence[AttemptRecord]) -> int:
    """Quick attempts end first, so only whole rounds, in plan order, are a fair sample."""
    ended = Counter(attempt["run"] for attempt in attempts if attempt["outcome"] != "skipped")
    whole = len(eval_.cells) * len(eval_.cases)
    return next((run for run in range(eval_.runs) if ended[run + 1] < whole), eval_.runs)


def effects(eval_: Eval, attempts: Sequence[AttemptRecord], score: Score = passed) -> dict[str, Effect]:
    """By variant's cell."""
    rounds = complete_rounds(eval_, attempts)
    outcomes: dict[str, dict[str, list[bool | None]]] = {
        cell.key: {case.name: [None] * rounds for case in eval_.cases} for cell in eval_.cells
    }
    for attempt in attempts:
        if attempt["run"] <= rounds:
            outcomes[attempt["cell"]][attempt["case"]][attempt["run"] - 1] = score(attempt)
    variants = {cell.key: cell.against for cell in eval_.cells if cell.against}
    pairs = [(outcomes[baseline], outcomes[variant]) for variant, baseline in variants.items()]
    if not pairs:
        return {}
    found = effect.compare_sequentially(pairs, eval_.runs, rounds) if eval_.stop_early else effect.compare(pairs)
    return dict(zip(variants, found, strict=True))


def is_decided(eval_: Eval, attempts: Sequence[AttemptRecord]) -> bool:
    return all(found.word != "can't tell yet" for found in effects(eval_, attempts).values())


def arms(eval_: Eval, attempts: Sequence[AttemptRecord], *, ended: bool) -> list[Arm]:
    """An effect shows only once the eval has ended: peeking at it would raise the rate of false ones."""
    by_cell = defaultdict(list)
    for attempt in attempts:
        by_cell[attempt["cell"]].append(attempt)
    names = [name for name in check_names(eval_.spec.steps) if name]
    result = {cell.key: _count(cell, by_cell[cell.key], names) for cell in eval_.cells}
    if ended and any(cell.against for cell in eval_.cells):
        for key, found in effects(eval_, attempts).items():
            result[key]["effect"] = found.word
            if lift := _lift(found):
                result[key]["lift"] = lift
        for place, name in enumerate(names):
            for key, found in effects(eval_, attempts, _passed_check(name)).items():
                result[key]["checks"][place]["effect"] = found.word
    return list(result.values())


def _count(cell: Cell, attempts: list[AttemptRecord], names: list[str]) -> Arm:
    counted = [attempt for attempt in attempts if passed(attempt) is not None]
    statuses = Counter((check["name"], check["status"]) for attempt in counted for check in attempt.get("checks", []))
    checks: list[CheckTally] = [
        {
            "name": name,
            "passed": statuses[name, "pass"],
            "counted": statuses[name, "pass"] + statuses[name, "fail"] + statuses[name, "error"],
        }
        for name in names
    ]
    arm: Arm = {
        "key": cell.key,
        "name": cell.name,
        "harness": cell.harness_id,
        "role": cell.role,
        "passed": sum(attempt["outcome"] == "pass" for attempt in counted),
        "counted": len(counted),
        "errored": sum(attempt["outcome"] == "infra-error" for attempt in attempts),
        "replaced": sum(max(attempt["tries"] - 1, 0) for attempt in attempts),
        "checks": checks if cell.harness else [check for check in checks if check["counted"]],
    }
    if cell.against:
        arm["against"] = cell.against
    if counted:
        arm["interval"] = [round(100 * end, 1) for end in effect.rate_interval(arm["passed"], len(counted))]
        arm["effort"] = _effort(counted)
    return arm


def _effort(attempts: list[AttemptRecord]) -> Effort:
    effort: Effort = {
        "seconds": round(fmean(attempt.get("seconds", {}).get("agent", 0) for attempt in attempts), 3),
        "tokens": round(fmean(usage.total(one["tokens"]) if "tokens" in one else 0 for one in attempts), 1),
        "toolCalls": round(fmean(attempt.get("toolCalls", 0) for attempt in attempts), 2),
    }
    metered = [attempt for attempt in attempts if "tokens" in attempt]
    if metered and all("usd" in attempt for attempt in metered):
        effort["usd"] = round(sum(attempt["usd"] for attempt in metered) / len(attempts), 6)
    return effort


def _lift(found: Effect) -> Lift | None:
    if found.lift is None or found.low is None or found.high is None:
        return None
    lift: Lift = {
        "points": 100 * found.lift,
        "low": 100 * found.low,
        "high": 100 * found.high,
        "method": found.method,
        "population": found.population,
        "fixed": list(found.fixed),
        "broken": list(found.broken),
    }
    if found.p is not None:
        lift["p"] = found.p
    if found.more_runs is not None:
        lift["moreRuns"] = found.more_runs
    return lift
