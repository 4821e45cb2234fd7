"""Turns a run's inputs into evals, their cells, and the order of their attempts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Literal, NamedTuple

from reeval_operator.api.base import Model
from reeval_operator.api.environment import EnvironmentSpec
from reeval_operator.api.evals import Case, Gate, Judge, Measure, NamedEval
from reeval_operator.api.run import EvalRunSpec, Harness
from reeval_operator.api.sources import Source
from reeval_operator.api.steps import Step
from reeval_operator.errors import Invalid
from reeval_operator.plan import digests, inherit
from reeval_operator.plan.inherit import Environment

MOST_ATTEMPTS = 100_000
MOST_INHERITED = 256 << 20  # characters of all environments, each with its ancestors written out
_ITEM_WEIGHT = 1000  # so that many small items count as well as long ones
NO_CASE = Case.model_construct(name="", vars=None)
BARE = "baseline"  # the empty environment, as an arm
SOLUTION, UNTOUCHED = "solution", "untouched"


@dataclass(frozen=True, eq=False)
class Cell:
    harness_id: str
    harness: Harness | None  # None in a verify run
    environment: Environment
    name: str
    role: Literal["baseline", "variant", "single"] = "single"
    against: str | None = None
    discovery_of: str | None = None  # the key of the variant whose skills this arm has as text in its rules

    @cached_property
    def key(self) -> str:
        return cell_key(self.harness_id, self.environment)


@dataclass(frozen=True, eq=False)
class Eval:
    name: str
    spec: NamedEval
    cells: list[Cell]
    cases: list[Case]
    runs: int
    timeout: str
    gate: Gate
    judge: Judge | None
    stop_early: bool
    measure: Measure = "pass"
    margin: float | None = None
    earlier_runs: list[int] = field(default_factory=list)  # the `runs` of each run that this one continues

    def steps_of(self, case: Case) -> list[Step]:
        return self.spec.steps + case.steps

    @property
    def size(self) -> int:
        return len(self.cells) * len(self.cases) * self.runs

    @cached_property
    def variables(self) -> frozenset[str]:
        """The names that any of its cases sets, whether or not that case was picked."""
        return frozenset(name for case in self.spec.cases for name in case.vars or ())


class Attempt(NamedTuple):
    id: str
    place: int  # in plan order
    eval: Eval
    cell: Cell
    case: Case
    run: int

    @property
    def environment(self) -> Environment:
        return self.cell.environment


@dataclass(frozen=True)
class Plan:
    spec: EvalRunSpec
    evals: list[Eval]
    environments: list[Environment] = field(init=False)

    def __post_init__(self) -> None:
        used = {cell.environment.name: cell.environment for eval_ in self.evals for cell in eval_.cells}
        object.__setattr__(self, "environments", list(used.values()))

    @property
    def size(self) -> int:
        return sum(eval_.size for eval_ in self.evals)

    def attempts(self) -> list[Attempt]:
        """Round by round, with the arms of a case side by side, so that drift at a provider hits all alike."""
        rounds = sorted((run, place) for place, eval_ in enumerate(self.evals) for run in range(1, eval_.runs + 1))
        attempts: list[Attempt] = []
        for run, place in rounds:
            eval_ = self.evals[place]
            for case in eval_.cases:
                for cell in eval_.cells:
                    name = digests.short(eval_.name, cell.key, case.name, run)
                    attempts.append(Attempt(name, len(attempts), eval_, cell, case, run))
        return attempts


def cell_key(harness_id: str, environment: Environment) -> str:
    return f"{harness_id}/{environment.name}/kubernetes"


def build(
    spec: EvalRunSpec,
    evals: Sequence[NamedEval],
    environments: Mapping[str, EnvironmentSpec],
    folders: Callable[[Source], list[str] | None] = lambda _: None,
    earlier_runs: Mapping[str, list[int]] | None = None,
) -> Plan:
    """`folders` lists a `casesFrom`. Where it cannot, the eval has one nameless case. Raises Invalid."""
    if not evals:
        raise Invalid("the run has no evals; add `evals`, or an `evalSelector` that matches some")
    if not spec.harnesses and not spec.verify:
        raise Invalid("the run has no harness; add one under `harnesses`")
    if twice := repeated(eval_.name for eval_ in evals):
        raise Invalid(f'two evals are named "{twice}"; rename one')
    flatten = _flattener(environments)
    planned = [_eval(spec, eval_, flatten, folders, (earlier_runs or {}).get(eval_.name, [])) for eval_ in evals]
    plan = Plan(spec, [eval_ for eval_ in planned if eval_.cases])
    if not plan.evals:
        raise Invalid(f"no case matches {', '.join(spec.only_cases)}")
    if (
        len({bool(cell.environment.chain) for one in plan.evals for cell in one.cells if cell.environment.name == BARE})
        > 1
    ):
        raise Invalid(f'a compare with no environment calls its baseline "{BARE}"; rename the environment of that name')
    if spec.budget and spec.budget.attempts and plan.size > spec.budget.attempts:
        raise Invalid(f"the plan has {plan.size} attempts, over budget.attempts ({spec.budget.attempts})")
    if plan.size > MOST_ATTEMPTS:
        raise Invalid(f"the plan has {plan.size} attempts, and a run takes at most {MOST_ATTEMPTS}; split it")
    return plan


def environments_named(spec: EvalRunSpec, evals: Iterable[NamedEval]) -> Iterator[tuple[str, Model | None]]:
    """The environments that attempts start from, each with the part that names it; None stands for the run."""
    for eval_ in evals:
        yield from _bases(spec, eval_)[:1]
        if (compare := eval_.compare) and compare.by == "environment" and not spec.verify:
            yield from ((name, compare) for name in compare.variants)


def _bases(run: EvalRunSpec, spec: NamedEval) -> list[tuple[str, Model | None]]:
    """The names given for an eval's baseline environment. The first one stands."""
    baseline = spec.compare.baseline if spec.compare and spec.compare.by == "environment" else None
    given = [(baseline, spec.compare), (spec.environment, spec), (run.environment, None)]
    return [(name, part) for name, part in given if name]


def _flattener(environments: Mapping[str, EnvironmentSpec]) -> Callable[[str], Environment]:
    """Many small children of one large parent cost as much as that many copies of it, so their sum is bounded."""
    total = 0

    @cache
    def weight(name: str) -> int:
        spec = environments[name]
        items: list[Sized] = [spec.files, spec.setup, spec.env, spec.skills, spec.plugins, spec.mcp]
        return len(spec.model_dump_json(exclude_unset=True)) + _ITEM_WEIGHT * sum(map(len, items))

    @cache
    def flatten(name: str) -> Environment:
        nonlocal total
        environment = inherit.flatten(name, environments)
        if (total := total + sum(map(weight, environment.chain))) > MOST_INHERITED:
            raise Invalid(
                f"the run's environments are over {MOST_INHERITED >> 20} MiB once each holds what it inherits; "
                "give many files as one directory, or split the run"
            )
        return environment

    return flatten


def _eval(
    run: EvalRunSpec,
    spec: NamedEval,
    flatten: Callable[[str], Environment],
    folders: Callable[[Source], list[str] | None],
    earlier_runs: list[int],
) -> Eval:
    try:
        cells = _cells(run, spec, flatten)
    except Invalid as error:
        raise type(error)(f'eval "{spec.name}": {error}') from None
    names = folders(spec.cases_from) if spec.cases_from else None
    cases = spec.cases or [Case.model_construct(name=name, vars=None) for name in names or []] or [NO_CASE]
    # Decided before filtering, so that picking one case of a suite does not change its runs.
    default_runs = 4 if spec.compare and len(cases) == 1 and not (spec.cases_from and names is None) else 1
    if run.only_cases and not (spec.cases_from and names is None):
        cases = [case for case in cases if case.name and is_picked(case.name, run.only_cases)]
    return Eval(
        name=spec.name,
        spec=spec,
        cells=cells,
        cases=cases,
        runs=1 if run.verify else spec.runs or run.runs or default_runs,
        timeout=spec.timeout or run.timeout or "15m",
        gate=spec.gate or run.gate or Gate(),
        judge=None if run.verify or not any(step.judge for step in spec.steps) else spec.judge or run.judge,
        stop_early=bool(spec.compare and spec.compare.stop_early and not run.verify),
        measure=spec.compare.measure if spec.compare and not run.verify else "pass",
        margin=spec.compare.margin if spec.compare and not run.verify else None,
        earlier_runs=earlier_runs,
    )


def repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def is_picked(name: str, filters: Sequence[str]) -> bool:
    return any(wanted in name or fnmatchcase(name, wanted) for wanted in filters)


def _cells(run: EvalRunSpec, spec: NamedEval, flatten: Callable[[str], Environment]) -> list[Cell]:
    compare = spec.compare
    by_environment = compare if compare and compare.by == "environment" else None
    name = next((name for name, _ in _bases(run, spec)), None)
    base = flatten(name) if name else inherit.empty(BARE if by_environment else "-")
    if run.verify:
        return [Cell(arm, None, base, arm) for arm in (SOLUTION, UNTOUCHED) if spec.solution or arm == UNTOUCHED]
    if not compare:
        return [Cell(harness.name, harness, base, base.name) for harness in run.harnesses]
    if by_environment:
        _check_arms(base.name, compare.variants)
        variants = [flatten(variant) for variant in compare.variants]
        return [
            cell
            for one in run.harnesses
            for cell in (
                Cell(one.name, one, base, base.name, "baseline"),
                *(Cell(one.name, one, each, each.name, "variant", cell_key(one.name, base)) for each in variants),
            )
        ]
    harnesses = {harness.name: harness for harness in run.harnesses}
    baseline = compare.baseline or run.harnesses[0].name
    _check_arms(baseline, compare.variants)
    if unknown := [arm for arm in (baseline, *compare.variants) if arm not in harnesses]:
        raise Invalid(f'compare names the harness "{unknown[0]}", but the run has {", ".join(harnesses)}')
    return [
        Cell(baseline, harnesses[baseline], base, baseline, "baseline"),
        *(Cell(arm, harnesses[arm], base, arm, "variant", cell_key(baseline, base)) for arm in compare.variants),
    ]


def _check_arms(baseline: str, variants: list[str]) -> None:
    if twice := repeated([baseline, *variants]):
        raise Invalid(f'compare has the arm "{twice}" twice; each variant must differ from the baseline and the others')
