"""Narrows a run's spec to what the command line asks for. Pure."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reeval_cli.manifests.mistakes import did_you_mean
from reeval_operator.api.evals import NamedEval
from reeval_operator.api.run import EvalRunSpec
from reeval_operator.errors import Invalid
from reeval_operator.plan.cells import is_picked


@dataclass(frozen=True)
class Choices:
    evals: Sequence[str] = ()
    cases: Sequence[str] = ()
    harnesses: Sequence[str] = ()
    runs: int | None = None
    concurrency: int | None = None
    verify: bool = False
    profile: str | None = None
    registry: str | None = None  # where built images are pushed


def narrow(spec: EvalRunSpec, choices: Choices) -> EvalRunSpec:
    changes: dict[str, Any] = {}
    evals = spec.evals
    if choices.evals:
        names = _pick("--eval", choices.evals, [one.name for one in evals])
        evals, changes["eval_selector"] = [one for one in evals if one.name in names], None
    if choices.harnesses:
        names = _pick("--harness", choices.harnesses, [one.name for one in spec.harnesses])
        evals = [_with_harnesses(one, names, spec.harnesses[0].name) for one in evals]
        changes["harnesses"] = [one for one in spec.harnesses if one.name in names]
    if choices.runs:
        evals, changes["runs"] = [one.model_copy(update={"runs": None}) for one in evals], choices.runs
    if choices.cases:
        changes["only_cases"] = list(choices.cases)
    if choices.concurrency:
        changes["concurrency"] = choices.concurrency
    if choices.verify or spec.verify:  # no model is called, so no key is asked for
        evals = [one.model_copy(update={"judge": None}) for one in evals]
        changes |= {"verify": True, "harnesses": [], "judge": None}
    return spec.model_copy(update=changes | {"evals": evals})


def _pick(flag: str, filters: Sequence[str], names: list[str]) -> set[str]:
    """A whole name picks only itself; other text picks the names that hold it, or match it as a glob."""
    picked = set()
    for wanted in filters:
        same = [name for name in names if _folded(name) == _folded(wanted)]
        if not (found := same or [name for name in names if is_picked(_folded(name), [_folded(wanted)])]):
            listing = f"; they have {', '.join(names[:20])}" if names else ""
            raise Invalid(f"{flag} {wanted} matches nothing in the files{did_you_mean(wanted, names) or listing}")
        picked.update(found)
    return picked


def _folded(text: str) -> str:
    """A pasted name may hold no-break spaces or loose accents, which nobody types."""
    return unicodedata.normalize("NFKC", text)


def _with_harnesses(eval_: NamedEval, names: set[str], first: str) -> NamedEval:
    compare = eval_.compare
    if not compare or compare.by != "harness":
        return eval_
    baseline, variants = compare.baseline or first, [name for name in compare.variants if name in names]
    if baseline not in names or not variants:
        raise Invalid(
            f'eval "{eval_.name}" compares harnesses, so --harness must keep {baseline} and one of '
            f"{', '.join(compare.variants)}. Add them, or leave the eval out with --eval."
        )
    return eval_.model_copy(update={"compare": compare.model_copy(update={"baseline": baseline, "variants": variants})})
