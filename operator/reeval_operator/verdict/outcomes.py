"""The outcome of an eval, and of a run."""

from collections.abc import Iterable, Sequence

from reeval_operator.contracts.record import Arm, AttemptRecord, EvalVerdict, Failure, RunOutcome
from reeval_operator.grading.checks import first_failed
from reeval_operator.plan.cells import Eval
from reeval_operator.verdict import arms, gates, verify
from reeval_operator.verdict.effects import Effects

MOST_FAILURES = 1000
WORST_FIRST: tuple[RunOutcome, ...] = ("invalid", "cancelled", "fail", "incomplete", "infra-error", "pass")


def of_run(outcomes: Iterable[RunOutcome]) -> RunOutcome:
    return min(outcomes, key=WORST_FIRST.index)


def of_eval(eval_: Eval, attempts: Sequence[AttemptRecord], stop: RunOutcome | None) -> EvalVerdict:
    """`attempts` are those that have ended. `stop` is how the run was cut short, if it was."""
    ended, verifying = len(attempts) == eval_.size, eval_.cells[0].harness is None
    counted, effects = arms.count(eval_, attempts, ended=ended)
    failures = _unproven(eval_, attempts) if verifying else _failures(eval_, attempts)
    verdict: EvalVerdict = {"name": eval_.name, "arms": counted, "failures": failures}
    if not ended:
        return verdict
    skipped = any(attempt["outcome"] == "skipped" for attempt in attempts)
    stopped_early = bool(skipped and eval_.stop_early and effects and effects.are_decided())
    if stopped_early:
        verdict["note"] = f"stopped early, after {arms.complete_rounds(eval_, attempts)} of {eval_.runs} runs"
    if verifying:
        if note := "; ".join(verify.notes(eval_, attempts)):
            verdict["note"] = note
        misses = [gates.Miss("", True)] if not eval_.has_solution or any(map(verify.disproves, attempts)) else []
    else:
        misses = _apply_gate(eval_, counted, effects, stopped_early=stopped_early)
    if any(miss.certain for miss in misses):
        verdict["outcome"] = "fail"
    elif skipped and not stopped_early:
        verdict["outcome"] = stop or "incomplete"
    elif any(arm["errored"] for arm in verdict["arms"]):
        verdict["outcome"] = "infra-error"
    else:
        verdict["outcome"] = "fail" if misses else "pass"
    return verdict


def _apply_gate(eval_: Eval, counted: list[Arm], effects: Effects | None, *, stopped_early: bool) -> list[gates.Miss]:
    """Writes into each arm what the gate makes of it, and returns the misses."""
    gate, misses = eval_.gate, []
    could_show_a_loss = effects.could_show_a_loss() if effects and gate.not_worse else {}
    for arm in counted:
        grounds = gates.Grounds(
            uncounted=arm["errored"] if stopped_early else len(eval_.cases) * eval_.runs - arm["counted"],
            passed_any=bool(arm["passed"] or (effects and effects.passed_any(arm["key"]))),
            could_show_a_loss=could_show_a_loss.get(arm["key"], False),
            lost_a_program=bool(effects and arm["key"] in effects.lost_a_program),
        )
        if miss := gates.miss(gate, arm, grounds):
            arm["gateMissed"] = miss.reason
            misses.append(miss)
        elif gate.not_worse and "lift" in arm:
            arm["gateNote"] = gates.loss_not_ruled_out(arm["lift"])
    return misses


def _failure(attempt: AttemptRecord, prefix: str = "") -> Failure:
    by_check = attempt["outcome"] == "fail" and not attempt.get("cutShort")
    check = first_failed(attempt.get("checks", [])) if by_check else None
    return {"attempt": attempt["id"], "check": check["name"] if check else "", "message": prefix + attempt["message"]}


def _failures(eval_: Eval, attempts: Sequence[AttemptRecord]) -> list[Failure]:
    baselines = {cell.key for cell in eval_.cells if cell.role == "baseline"}
    bad = [attempt for attempt in attempts if attempt["outcome"] in ("fail", "infra-error")]
    distinct: dict[str, AttemptRecord] = {}
    for attempt in sorted(bad, key=lambda one: (one["cell"] in baselines and one["outcome"] == "fail", one["run"])):
        distinct.setdefault(attempt["message"], attempt)
    return [_failure(attempt) for attempt in list(distinct.values())[:MOST_FAILURES]]


def _unproven(eval_: Eval, attempts: Sequence[AttemptRecord]) -> list[Failure]:
    failures: list[Failure] = []
    if not eval_.has_solution:
        failures.append(
            {"attempt": "", "check": "", "message": "it has no `solution`, so nothing shows that it can pass"}
        )
    for attempt in sorted(attempts, key=lambda one: one["case"]):
        case = f"case {attempt['case']}: " if attempt["case"] else ""
        if attempt["outcome"] == "infra-error":
            failures.append(_failure(attempt, case))
        elif verify.disproves(attempt):
            why = "the solution fails: " if attempt["outcome"] == "fail" else "it passes when the agent does nothing"
            failures.append(_failure(attempt, case + why))
    return failures[:MOST_FAILURES]
