"""The outcome of an eval, and of a run."""

from collections.abc import Iterable, Sequence

from reeval_operator.api.steps import BEHAVIOUR_CHECKS
from reeval_operator.contracts.record import AttemptRecord, EvalVerdict, Failure, RunOutcome
from reeval_operator.plan.cells import SOLUTION, Eval
from reeval_operator.verdict import arms, gates

MOST_FAILURES = 1000
WORST_FIRST: tuple[RunOutcome, ...] = ("invalid", "cancelled", "fail", "incomplete", "infra-error", "pass")


def of_run(outcomes: Iterable[RunOutcome]) -> RunOutcome:
    return min(outcomes, key=WORST_FIRST.index)


def of_eval(eval_: Eval, attempts: Sequence[AttemptRecord], stop: RunOutcome | None) -> EvalVerdict:
    """`attempts` are those that have ended. `stop` is how the run was cut short, if it was."""
    ended, verifying = len(attempts) == eval_.size, eval_.cells[0].harness is None
    verdict: EvalVerdict = {
        "name": eval_.name,
        "arms": arms.arms(eval_, attempts, ended=ended),
        "failures": _unproven(eval_, attempts) if verifying else _failures(eval_, attempts),
    }
    if not ended:
        return verdict
    skipped = any(attempt["outcome"] == "skipped" for attempt in attempts)
    stopped_early = skipped and eval_.stop_early and arms.is_decided(eval_, attempts)
    if stopped_early:
        verdict["note"] = f"stopped early, after {arms.complete_rounds(eval_, attempts)} of {eval_.runs} runs"
    if verifying:
        if left_out := sorted({step.choice for step in eval_.spec.steps} & set(BEHAVIOUR_CHECKS)):
            verdict["note"] = f"checks on the agent's behaviour were left out: {', '.join(left_out)}"
        misses = [gates.Miss("", True)] if not eval_.spec.solution or any(map(_disproves, attempts)) else []
    else:
        misses = []
        for arm in verdict["arms"]:
            uncounted = arm["errored"] if stopped_early else len(eval_.cases) * eval_.runs - arm["counted"]
            if miss := gates.miss(eval_.gate, arm, uncounted):
                arm["gateMissed"] = miss.reason
                misses.append(miss)
    if any(miss.certain for miss in misses):
        verdict["outcome"] = "fail"
    elif skipped and not stopped_early:
        verdict["outcome"] = stop or "incomplete"
    elif any(arm["errored"] for arm in verdict["arms"]):
        verdict["outcome"] = "infra-error"
    else:
        verdict["outcome"] = "fail" if misses else "pass"
    return verdict


def _failure(attempt: AttemptRecord, prefix: str = "") -> Failure:
    failed = (check["name"] for check in attempt.get("checks", []) if check["message"] == attempt["message"] != "")
    return {"attempt": attempt["id"], "check": next(failed, ""), "message": prefix + attempt["message"]}


def _failures(eval_: Eval, attempts: Sequence[AttemptRecord]) -> list[Failure]:
    baselines = {cell.key for cell in eval_.cells if cell.role == "baseline"}
    bad = [attempt for attempt in attempts if attempt["outcome"] in ("fail", "infra-error")]
    distinct: dict[str, AttemptRecord] = {}
    for attempt in sorted(bad, key=lambda one: (one["cell"] in baselines and one["outcome"] == "fail", one["run"])):
        distinct.setdefault(attempt["message"], attempt)
    return [_failure(attempt) for attempt in list(distinct.values())[:MOST_FAILURES]]


def _disproves(attempt: AttemptRecord) -> bool:
    return attempt["outcome"] == ("fail" if attempt["cell"].startswith(f"{SOLUTION}/") else "pass")


def _unproven(eval_: Eval, attempts: Sequence[AttemptRecord]) -> list[Failure]:
    failures: list[Failure] = []
    if not eval_.spec.solution:
        failures.append(
            {"attempt": "", "check": "", "message": "it has no `solution`, so nothing shows that it can pass"}
        )
    for attempt in sorted(attempts, key=lambda one: one["case"]):
        case = f"case {attempt['case']}: " if attempt["case"] else ""
        if attempt["outcome"] == "infra-error":
            failures.append(_failure(attempt, case))
        elif _disproves(attempt):
            why = "the solution fails: " if attempt["outcome"] == "fail" else "it passes when the agent does nothing"
            failures.append(_failure(attempt, case + why))
    return failures[:MOST_FAILURES]
