"""Gathers what a run names: its Eval objects and Environments. Tools apply files in any order, so it waits."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reeval_operator.api.environment import EnvironmentSpec
from reeval_operator.api.evals import NamedEval
from reeval_operator.api.run import EvalRunSpec
from reeval_operator.controller.kube.client import Kube, Object, Refused
from reeval_operator.errors import Invalid
from reeval_operator.plan import cells
from reeval_operator.plan.inherit import MissingEnvironment

INPUTS_WAIT = 60.0
M = TypeVar("M", bound=BaseModel)
Say = Callable[[str, str], None]  # a reason and a message, for what the run waits for


def parse(model: type[M], spec: Object, place: str) -> M:
    """The API server checks most of this, but not all."""
    try:
        return model.model_validate(spec)
    except ValidationError as error:
        problems = (
            f"{place}: {'.'.join(map(str, ('spec', *one['loc'])))}: {one['msg'].removeprefix('Value error, ')}"
            for one in error.errors()[:20]
        )
        raise Invalid("\n".join(problems)) from None


def with_ancestors(
    names: Iterable[str], inline: Mapping[str, EnvironmentSpec], stored: Mapping[str, Object]
) -> dict[str, EnvironmentSpec]:
    """Only these are parsed, so a mistake in another Environment stops nothing."""
    found, pending = dict(inline), list(names)
    seen: set[str] = set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if name not in found and name in stored:
            found[name] = parse(EnvironmentSpec, stored[name].get("spec", {}), f"Environment {name}")
        if name in found and (parent := found[name].extends):
            pending.append(parent)
    return found


async def evals_of(kube: Kube, spec: EvalRunSpec, say: Say) -> list[NamedEval]:
    evals = list(spec.evals)
    for found in await _selected(kube, spec.eval_selector.match_labels, say) if spec.eval_selector else []:
        name = found["metadata"]["name"]
        evals.append(parse(NamedEval, {"name": name} | found.get("spec", {}), f"Eval {name}"))
    return evals


async def _selected(kube: Kube, labels: dict[str, str], say: Say) -> list[Object]:
    """Once the same ones have matched twice, a second apart: more may be on their way."""
    selector = ",".join(f"{name}={value}" for name, value in labels.items())
    deadline = time.monotonic() + INPUTS_WAIT
    earlier: list[Object] = []
    while True:
        try:
            found = await kube.list("evals", labelSelector=selector)
        except Refused as refused:
            raise Invalid(f"evalSelector: {refused}") from None
        if found and (found == earlier or time.monotonic() > deadline):
            return found
        if not found:
            problem = f"no Eval in the namespace {kube.namespace} has the labels {selector}"
            if time.monotonic() > deadline:
                raise Invalid(f"{problem}; label some, or correct `evalSelector`")
            say("EvalsMissing", problem)
        earlier = found
        await asyncio.sleep(1)


async def environments_of(
    kube: Kube, spec: EvalRunSpec, evals: list[NamedEval], say: Say
) -> dict[str, EnvironmentSpec]:
    inline = {environment.name: environment.spec for environment in spec.environments}
    names = [name for name, _ in cells.environments_named(spec, evals)]
    deadline = time.monotonic() + INPUTS_WAIT
    stored: dict[str, Object] | None = None
    while True:
        environments = with_ancestors(names, inline, stored or {})
        try:
            cells.build(spec, evals, environments)
            return environments
        except MissingEnvironment as missing:
            if time.monotonic() > deadline:
                raise
            if stored is not None:
                say("EnvironmentMissing", str(missing))
                await asyncio.sleep(0.5)
        stored = {found["metadata"]["name"]: found for found in await kube.list("environments")}
