"""Flattens an eval's steps and files for one case."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from reeval_operator.api.base import seconds
from reeval_operator.api.evals import Case
from reeval_operator.api.sources import CLIMBS, ESCAPES, File, Source
from reeval_operator.api.steps import BEHAVIOUR_CHECKS, OPTIONS, TURNS
from reeval_operator.api.steps import Step as StepSpec
from reeval_operator.contracts.attempt import Layer, Step
from reeval_operator.errors import InfraError
from reeval_operator.plan.cells import SOLUTION, Attempt, Eval
from reeval_operator.plan.sources import Form, Pin, Pins, of_eval, paths_of, pinned, want, want_in_case
from reeval_operator.plan.variables import MOST_IN_CASE, MOST_IN_PATTERNS, expand, growth, uses

_LONGEST_NAME = 200
_PATHS = ("path", "globs", "files", "scoreFrom")  # in the sandbox
_PATTERNS = ("matches", "touches", "within", *_PATHS)
_ON_TREATMENTS = ("usedSkill", "calledMcp", "calledTool")
Resolve = Callable[[Form, Source], Pin]


class Template(NamedTuple):
    """What is the same for all cases of an eval, worked out once."""

    args: list[dict[str, Any]]  # of each step, as written
    used: Counter[str]  # how often its texts use each variable, apart from prompts in files
    used_in_patterns: Counter[str]
    arms_differ: bool  # in their skills, plugins or MCP servers


_templates: WeakKeyDictionary[Eval, Template] = WeakKeyDictionary()


def template(eval_: Eval) -> Template:
    if eval_ not in _templates:
        written = list(texts(eval_))
        specs = [cell.environment.spec for cell in eval_.cells]
        _templates[eval_] = Template(
            args=list(map(_args, eval_.spec.steps)),
            used=uses(text for _, text in written),
            used_in_patterns=uses(text for key, text in written if key in _PATTERNS),
            arms_differ=any(
                getattr(spec, field) != getattr(specs[0], field)
                for spec in specs
                for field in ("skills", "plugins", "mcp")
            ),
        )
    return _templates[eval_]


def texts(eval_: Eval) -> Iterator[tuple[str, str]]:
    """Each text of an eval in which variables expand, after the name of its field."""
    spec = eval_.spec
    files = [*spec.files, *(spec.solution.files if spec.solution else [])]
    for step in spec.steps:
        files += step.place or []
        yield from (("content", part.content) for part in step.send_from or [] if part.content)
        yield from _strings({"name": step.name, **_args(step)})
    for file in files:
        yield from _strings({"path": file.path, "content": file.content})
    yield from (("path", path) for _, source in of_eval(spec) for path in paths_of(source))


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _strings(item, name)


def prompt_files(eval_: Eval, pins: Pins, case: Case) -> Iterator[str]:
    """The prompts that the case reads from files, as far as those have been fetched."""
    for step in eval_.spec.steps:
        for part in step.send_from or []:
            if part.content is None and not part.case:
                yield pins.get(want_in_case("text", part, eval_, case, pins).key, {}).get("text", "")


def excess(eval_: Eval, case: Case, in_files: Counter[str]) -> str | None:
    """Why the case's variables bring in too much, if they do. `in_files` counts their uses in `prompt_files`."""
    known, variables = template(eval_), case.vars or {}
    sizes = [
        (growth(known.used, variables) + growth(in_files, variables), MOST_IN_CASE, "steps and files"),
        (growth(known.used_in_patterns, variables), MOST_IN_PATTERNS, "regexes, globs and paths"),
    ]
    for size, most, where in sizes:
        if size > most:
            return (
                f'the variables of case "{case.name}" add {size:,} characters to its {where}, and the limit is '
                f"{most:,}; use them fewer times, or put long text in a file"
            )
    return None


def check_rows(eval_: Eval) -> list[str]:
    """Each step's name over all cases: only variables that have one value in all of them are expanded."""
    first, *others = (case.vars or {} for case in eval_.spec.cases or eval_.cases[:1])
    same = {name: value for name, value in first.items() if all(other.get(name) == value for other in others)}
    return check_names(eval_.spec.steps, same)


def check_names(steps: Sequence[StepSpec], variables: Mapping[str, str] | None = None) -> list[str]:
    """A distinct name for each step, which is empty for one that is not a check."""
    short = {name: _one_line(value[:_LONGEST_NAME]) for name, value in (variables or {}).items()}
    seen: Counter[str] = Counter()
    names = []
    for step in steps:
        name = _name(step, short) if step.is_check else ""
        while name and (numbered := name + (f" #{seen[name] + 1}" if seen[name] else "")) in names:
            seen[name] += 1
        names.append(name and numbered)
    return names


def _name(step: StepSpec, variables: Mapping[str, str]) -> str:
    if step.name and (name := expand(step.name, variables)).strip():
        return _clipped(name, _LONGEST_NAME)
    value = step.to_json()[step.choice]
    if isinstance(value, dict):
        value = {field: item for field, item in value.items() if field not in ("ok", "output")}
    while isinstance(value, dict | list) and value:
        value = next(iter(value.values() if isinstance(value, dict) else value))
    subject = step.has_file.path if step.has_file else "" if step.limits else " ".join(str(value).split())
    if not (step.run or step.serve):
        subject = expand(subject[: 5 * _LONGEST_NAME], variables)
    return _clipped(f"{'not ' if step.negated else ''}{step.choice} {subject}".strip(), 60)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def layers(files: Sequence[File], resolve: Resolve, variables: Mapping[str, str]) -> list[Layer]:
    laid: list[Layer] = []
    for file in files:
        path = _inside(file.path, variables)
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

    if variables:
        problem = excess(attempt.eval, attempt.case, Counter())
        if problem := problem or excess(
            attempt.eval, attempt.case, uses(prompt_files(attempt.eval, pins, attempt.case))
        ):
            raise InfraError("TooLarge", problem)
    known = template(attempt.eval)
    named = list(zip(spec.steps, known.args, check_names(spec.steps, variables), strict=True))
    if attempt.cell.harness:
        steps = [_flatten(step, args, name, resolve, variables) for step, args, name in named]
        for flat in steps:
            # Such a check is left out of the effect, so it must not keep the later ones from running in one arm.
            flat["required"] &= not (known.arms_differ and flat["kind"] in _ON_TREATMENTS)
            if flat["kind"] == "usedSkill":
                flat["args"]["value"] = _installed_name(flat["args"]["value"], attempt, pins)
            if stop := flat["args"].get("stopWhen"):
                stop["usedSkill"] = _installed_name(stop["usedSkill"], attempt, pins)
        return layers(spec.files, resolve, variables), steps
    # Verify: one stand-in takes the place of all turns, and checks on behaviour are left out.
    solution = spec.solution if attempt.cell.name == SOLUTION else None
    files = layers(solution.files, resolve, variables) if solution else []
    stand_in = _plain("solution", {"files": files, "run": (solution and solution.run) or "true"})
    first_turn = next((place for place, step in enumerate(spec.steps) if step.choice in TURNS), 0)
    steps = []
    for place, (step, args, name) in enumerate(named):
        steps += [stand_in] if place == first_turn else []
        if step.choice not in TURNS + BEHAVIOUR_CHECKS:
            steps.append(_flatten(step, args, name, resolve, variables))
    return layers(spec.files, resolve, variables), steps


def _installed_name(name: str, attempt: Attempt, pins: Pins) -> str:
    """A check may name a skill as its frontmatter or its author's folder does. The pod knows it by its folder."""
    spec = attempt.cell.environment.spec
    wants = [*(want("skills", one) for one in spec.skills), *(want("plugin", one) for one in spec.plugins)]
    skills = [skill for one in wants for skill in pins.get(one.key, {}).get("skills", [])]
    for field in ("folder", "name", "from"):
        if found := next((skill["folder"] for skill in skills if skill[field] == name), None):
            return found
    return name


def _args(step: StepSpec) -> dict[str, Any]:
    """What variables expand in. A variable never becomes shell code, so a command is not among it."""
    given = step.to_json()
    options = {option: given[option] for option in OPTIONS if option in given}
    if step.score_from:
        options["scoreFrom"] = step.score_paths
    if step.place or step.send_from or step.run or step.serve:
        return options
    value = given[step.choice]
    return (value if isinstance(value, dict) else {"globs" if step.keep else "value": value}) | options


def _plain(kind: str, args: dict[str, Any]) -> Step:
    return {"kind": kind, "name": "", "negated": False, "required": False, "args": args}


def _flatten(step: StepSpec, args: dict[str, Any], name: str, resolve: Resolve, variables: Mapping[str, str]) -> Step:
    if step.place:
        return _plain("place", {"files": layers(step.place, resolve, variables)})
    if step.send_from:
        parts = [text(part, resolve) for part in step.send_from]
        args = args | {"value": "\n\n".join(part.strip("\n") for part in parts if part)}
    args = _expand_all(args, variables)
    if command := step.run or step.serve:
        args["value"] = command
    for duration in args.keys() & {"timeout", "duration"}:
        args[duration] = seconds(args[duration])
    flat = _plain("send" if step.send_from else step.choice, args)
    flat["name"], flat["negated"], flat["required"] = name, step.negated, step.required
    if step.weight != 1:
        flat["weight"] = step.weight
    if step.report_only:
        flat["reportOnly"] = True
    return flat


def _expand_all(value: Any, variables: Mapping[str, str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _expand_all(item, variables, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_expand_all(item, variables, key) for item in value]
    if not isinstance(value, str):
        return value
    if key == "matches":
        return _compiling(expand(value, variables, re.escape))
    return _inside(value, variables) if key in _PATHS else expand(value, variables)


def _compiling(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InfraError("BadRegex", f"a variable makes the regex {json.dumps(pattern[:200])}: {error}") from None
    return pattern


def _inside(written: str, variables: Mapping[str, str]) -> str:
    """A variable may not make a path climb, or make it absolute."""
    rule = CLIMBS if written.startswith("/") else ESCAPES
    if re.search(rule.pattern, path := expand(written, variables)):
        raise InfraError("BadPath", f"a variable makes the path {json.dumps(path[:200])}: {rule.message}")
    return path
