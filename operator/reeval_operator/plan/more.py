"""Raises the ceilings of a run that `more` continues."""

from collections.abc import Iterable

from reeval_operator.api.ceilings import MOST_RUNS
from reeval_operator.api.run import EvalRunSpec
from reeval_operator.contracts.record import Overview
from reeval_operator.contracts.verdict import EvalVerdict
from reeval_operator.errors import Invalid
from reeval_operator.plan.cells import Eval, Plan
from reeval_operator.plan.frozen import Frozen


def raised(frozen: Frozen, plan: Plan, earlier: Overview | None, asked: EvalRunSpec) -> Frozen:
    """Adds to the compares that are undecided, or to every eval of a run that has no compare. Raises Invalid."""
    if not earlier or not earlier["evals"]:
        raise Invalid("the earlier run has no verdict to add to; make one with `reeval retry` first")
    if plan.spec.verify:
        raise Invalid("a verify run has one attempt of each kind, so there is nothing to add")
    verdicts = {verdict["name"]: verdict for verdict in earlier["evals"]}
    compares = [eval_ for eval_ in plan.evals if eval_.spec.compare]
    open_evals = [eval_ for eval_ in compares if _is_open(verdicts[eval_.name])] if compares else plan.evals
    if not open_evals:
        raise Invalid("every effect of the earlier run is decided, so there is nothing to add")
    ceilings = {eval_.name: _ceiling(eval_, verdicts[eval_.name], asked.runs) for eval_ in open_evals}
    if asked.runs and all(asked.runs < eval_.runs for eval_ in open_evals):
        had = min(eval_.runs for eval_ in open_evals)
        raise Invalid(f"`runs` is the new ceiling, and the earlier run's was {had} already; give a higher one")
    ceilings = {name: runs for name, runs in ceilings.items() if runs}
    history = {
        one.name: [*one.earlier_runs, verdicts[one.name]["testedRuns"]] for one in compares if one.name in ceilings
    }
    budget = asked.budget or plan.spec.budget
    if budget and budget.attempts:  # as with tokens and money, it caps what this run adds
        budget = budget.model_copy(update={"attempts": budget.attempts + plan.size})
    return frozen.model_copy(
        update={
            "evals": [one.model_copy(update={"runs": ceilings.get(one.name, one.runs)}) for one in frozen.evals],
            "earlier_runs": frozen.earlier_runs | history,
            "spec": frozen.spec.model_copy(update={"budget": budget}),
        }
    )


def refuse_a_fork(record_id: str, others: Iterable[Overview]) -> None:
    """Two top-ups of one run would be two chances of a false effect."""
    if later := next((one for one in others if one.get("moreOf") == record_id and one["counts"]["total"]), None):
        raise Invalid(f"the run {later['id']} already adds to {record_id}; add to that one, so that the 5% holds")


def _is_open(verdict: EvalVerdict) -> bool:
    return any(arm.get("effect", "can't tell yet") == "can't tell yet" for arm in verdict["arms"] if "against" in arm)


def _ceiling(eval_: Eval, verdict: EvalVerdict, asked: int | None) -> int:
    """0 for an eval whose ceiling is already above what was asked."""
    if eval_.spec.compare and "testedRuns" not in verdict:
        raise Invalid(
            f'eval "{eval_.name}": an earlier version gave its verdict, with all of the 5% that false effects may '
            "take; run it again, and that run can be added to"
        )
    if asked:
        return asked if asked >= eval_.runs else 0
    return min(MOST_RUNS, verdict["toTell"]["runs"] if "toTell" in verdict else 2 * eval_.runs)
