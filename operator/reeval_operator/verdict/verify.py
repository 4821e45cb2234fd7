"""What a verify run shows of an eval: that its solution passes, that doing nothing fails, and which checks tell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from reeval_operator.api.steps import BEHAVIOUR_CHECKS, TURNS, Step
from reeval_operator.contracts.record import AttemptRecord
from reeval_operator.plan.cells import SOLUTION, Eval
from reeval_operator.verdict import tallies

NAMED_CASES = 3


def disproves(attempt: AttemptRecord) -> bool:
    return attempt["outcome"] == ("fail" if attempt["cell"].startswith(f"{SOLUTION}/") else "pass")


def notes(eval_: Eval, attempts: Sequence[AttemptRecord]) -> Iterator[str]:
    if idle := list(_never_failed(eval_, attempts)):
        yield f"checks that never failed, with the solution or without it: {', '.join(idle)}"
    if left_out := sorted({step.choice for step in eval_.spec.steps} & set(BEHAVIOUR_CHECKS)):
        yield f"checks on the agent's behaviour were left out: {', '.join(left_out)}"


def _never_failed(eval_: Eval, attempts: Sequence[AttemptRecord]) -> Iterator[str]:
    """Each check that passed on both sides of a case, with those cases unless it did so in all of them."""
    passes: dict[int, Counter[str]] = defaultdict(Counter)
    for attempt in attempts:
        for column, check in enumerate(attempt.get("checks", [])):
            passes[column][attempt["case"]] += check["status"] == "pass"
    steps = eval_.spec.steps
    first_turn = next((place for place, step in enumerate(steps) if step.choice in TURNS), 0)
    for column, (place, name) in enumerate(tallies.checks_taken(eval_).items()):
        cases = [case for case, count in passes[column].items() if count == 2]
        if not cases or place < first_turn or _is_guard(steps[place]):
            continue
        more = f" and {len(cases) - NAMED_CASES} more" if len(cases) > NAMED_CASES else ""
        yield f'"{name}"' + (f" (in {', '.join(cases[:NAMED_CASES])}{more})" if len(cases) < len(eval_.cases) else "")


def _is_guard(step: Step) -> bool:
    """A guard asks that something was not done, so doing nothing is meant to pass it."""
    if step.diff:
        asks_for_a_change = bool(step.diff.touches or step.diff.equals)
        return asks_for_a_change == step.negated
    return bool(step.has_file and step.negated)
