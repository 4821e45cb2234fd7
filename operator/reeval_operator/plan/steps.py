"""Flattens an eval's steps and files for one case."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from reeval_operator.api.base import seconds
from reeval_operator.api.sources import ESCAPES, File, Source
from reeval_operator.api.steps import BEHAVIOUR_CHECKS, TURNS
from reeval_operator.api.steps import Step as StepSpec
from reeval_operator.contracts.attempt import Layer, Step
from reeval_operator.errors import InfraError
from reeval_operator.plan.cells import SOLUTION, Attempt
from reeval_operator.plan.sources import Form, Pin, Pins, pinned, want_in_case
from reeval_operator.plan.variables import expand

Resolve = Callable[[Form, Source], Pin]


def check_names(steps: Sequence[StepSpec]) -> list[str]:
    """A distinct name for each step. Variables stay unexpanded, so that a check is one row over all cases."""
    seen: Counter[str] = Counter()
    names = []
    for step in steps:
        name = (step.name or _describe(step)) if step.is_check else ""
        while name and (numbered := name + (f" #{seen[name] + 1}" if seen[name] else "")) in names:
            seen[name] += 1
        names.append(name and numbered)
    return names


def _describe(step: StepSpec) -> str:
    value = step.to_json()[step.choice]
    while isinstance(value, dict | list) and value:
        value = next(iter(value.values() if isinstance(value, dict) else value))
    subject = step.has_file.path if step.has_file else "" if step.limits else " ".join(str(value).split())
    name = f"{'not ' if step.negated else ''}{step.choice} {subject}".strip()
    return name if len(name) <= 60 else f"{name[:59]}…"


def layers(files: Sequence[File], resolve: Resolve, variables: Mapping[str, str]) -> list[Layer]:
    laid: list[Layer] = []
    for file in files:
        path = _inside(expand(file.path, variables))
        if file.content is not None:
            laid.append({"path": path, "content": expand(file.content, variables)})
        elif blob := resolve("files", file).get("blob"):
            laid.append({"path": path, "blob": blob})
    return laid


def text(source: Source, resolve: Resolve) -> str | None:
    return source.content if source.content is not None else resolve("text", source).get("text")


def for_attempt(attempt: Attempt, pins: Pins) -> tuple[list[Layer], list[Step]]:
    """The eval's own files, and its steps. Raises InfraError where a source failed."""
    spec, variables = attempt.eval.spec, attempt.case.vars or {}

    def resolve(form: Form, source: Source) -> Pin:
        return pinned(want_in_case(form, source, attempt.eval, attempt.case, pins), pins)

    named = list(zip(spec.steps, check_names(spec.steps), strict=True))
    if attempt.cell.harness:
        steps = [_flatten(step, name, resolve, variables) for step, name in named]
        return layers(spec.files, resolve, variables), steps
    # Verify: one stand-in takes the place of all turns, and checks on behaviour are left out.
    solution = spec.solution if attempt.cell.name == SOLUTION else None
    files = layers(solution.files, resolve, variables) if solution else []
    stand_in = _plain("solution", {"files": files, "run": (solution and solution.run) or "true"})
    first_turn = next((place for place, step in enumerate(spec.steps) if step.choice in TURNS), 0)
    steps = []
    for place, (step, name) in enumerate(named):
        steps += [stand_in] if place == first_turn else []
        if step.choice not in TURNS + BEHAVIOUR_CHECKS:
            steps.append(_flatten(step, name, resolve, variables))
    return layers(spec.files, resolve, variables), steps


def _plain(kind: str, args: dict[str, Any]) -> Step:
    return {"kind": kind, "name": "", "negated": False, "required": False, "args": args}


def _flatten(step: StepSpec, name: str, resolve: Resolve, variables: Mapping[str, str]) -> Step:
    if step.place:
        return _plain("place", {"files": layers(step.place, resolve, variables)})
    if step.choice in TURNS:
        parts = [text(part, resolve) for part in step.send_from or []]
        prompt = step.send or "\n\n".join(part.strip("\n") for part in parts if part)
        return _plain("send", {"value": expand(prompt, variables)})
    given = step.to_json()
    value = given[step.choice]
    args = value if isinstance(value, dict) else {"value": value}
    args |= {option: given[option] for option in ("timeout", "cwd", "stdout", "port") if option in given}
    args = _expand_all(args, variables)
    if step.run or step.serve:
        args["value"] = value  # a variable never becomes shell code
    for duration in args.keys() & {"timeout", "duration"}:
        args[duration] = seconds(args[duration])
    return {"kind": step.choice, "name": name, "negated": step.negated, "required": step.required, "args": args}


def _expand_all(value: Any, variables: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _expand_all(item, variables, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_expand_all(item, variables, key) for item in value]
    if not isinstance(value, str):
        return value
    if key == "matches":
        return _compiling(expand(value, variables, re.escape))
    return _inside(expand(value, variables)) if key == "path" else expand(value, variables)


def _compiling(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise InfraError("BadRegex", f"a variable makes the regex {json.dumps(pattern)}: {error}") from None
    return pattern


def _inside(path: str) -> str:
    if re.search(ESCAPES.pattern, path):
        raise InfraError("BadPath", f"a variable makes the path {json.dumps(path)}: {ESCAPES.message}")
    return path
