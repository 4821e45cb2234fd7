"""A run that is checked and planned, but not sent: all that is known of it with no cluster, key or network."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from reeval_cli.manifests import choices, explaining, loading, secrets
from reeval_cli.manifests.mistakes import Mistake, Place, did_you_mean, refuse
from reeval_cli.manifests.parsing import Document, Route
from reeval_operator.api.base import Model
from reeval_operator.api.environment import EnvironmentSpec
from reeval_operator.api.run import EvalRunSpec
from reeval_operator.api.sources import File, Git, NamedSource, Secret, SecretRef, Source
from reeval_operator.errors import InfraError, Invalid
from reeval_operator.plan import cells, refusals, review, sources, variables
from reeval_operator.plan.cells import Plan
from reeval_operator.plan.sources import Form, Pin, case_names

if TYPE_CHECKING:
    from reeval_operator.archive import Entry

LARGEST_SPEC = 1 << 20  # etcd takes 1.5 MiB, which must hold the status and the field managers too
SMALLEST_MOVED = 256
_ON_HOST = ("file", "directory")
_FORMS: dict[str | int, Form] = {"skills": "skills", "plugins": "plugin"}


class Listing(NamedTuple):
    route: Route
    source: Source
    entries: "list[Entry] | None"  # None for an optional source that is absent
    pin: Pin | None = None  # of skills or a plugin: what the operator will find in them
    part: str = ""  # the path and glob, if they hold variables; then `entries` has a folder for each of their values


class Clone(NamedTuple):
    route: Route
    git: Git  # with only the part of its path that all cases share
    url: str
    follows_links: bool


class Variable(NamedTuple):
    route: Route
    name: str
    place: Place


class Outside(NamedTuple):
    """An environment that the files name and do not define."""

    name: str
    place: Place
    hint: str


@dataclass
class Draft:
    spec: EvalRunSpec
    metadata: dict[str, Any]
    warnings: list[str]
    plan: Plan | None = None  # None when every eval is in the cluster
    listings: dict[int, Listing] = field(default_factory=dict)  # by the source's identity
    pins: dict[int, Pin | None] = field(default_factory=dict)  # of skills that are inline or in local git, likewise
    clones: list[Clone] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    outside: list[Outside] = field(default_factory=list)

    def files(self, source: Source) -> list[str] | None:
        """The paths in a source, if it is on this machine."""
        listing = self.listings.get(id(source))
        return [entry.path for entry in listing.entries or []] if listing and not listing.part else None

    def pin(self, form: Form, source: Source) -> Pin | None:
        """What the source holds, if that can be told here."""
        if form == "files":
            return None if (paths := self.files(source)) is None else {"names": paths}
        return listing.pin if (listing := self.listings.get(id(source))) else self.pins.get(id(source))


def draft(paths: Sequence[Path | Document], chosen: choices.Choices, *, needs_keys: bool) -> Draft:
    """Raises Invalid."""
    loaded = loading.load(paths, needs_run=not chosen.verify)
    spec = _without_unused(choices.narrow(loaded.spec, chosen))
    made = Draft(spec, loaded.metadata, loaded.warnings)
    refuse(_pasted_secrets(spec, loaded))
    made.outside = list({one.name: one for one in _outside(spec, loaded)}.values())
    mistakes = [*_over_limits(spec, loaded.place), *_look_at_host(made, loaded)]
    mistakes += _plan(made, loaded)
    mistakes += unset(made.variables) if needs_keys else []
    mistakes += _fit(made, loaded.place)
    refuse(mistakes)
    return made


def unset(needed: list[Variable]) -> Iterator[Mistake]:
    for variable in needed:
        if not os.environ.get(variable.name):
            named = f" {secrets.shown(variable.name) or 'that it names'}"
            yield Mistake(variable.place, f"`fromEnv`: the environment variable{named} is not set, or is empty")


def _pasted_secrets(spec: EvalRunSpec, loaded: loading.Loaded) -> Iterator[Mistake]:
    for _, part in loading.walk(spec):
        if isinstance(part, Secret) and part.from_env and secrets.is_pasted(part.from_env):
            fix = "put it in an environment variable, and give that variable's name"
            yield Mistake(loaded.place_of(part), f"`fromEnv` holds what looks like the secret itself; {fix}")
        if isinstance(part, SecretRef) and (secrets.is_token(part.key) or secrets.is_token(part.name)):
            fix = "put it in a Secret, and give that Secret's name and key"
            yield Mistake(loaded.place_of(part), f"`secretRef` holds what looks like the secret itself; {fix}")


def _without_unused(spec: EvalRunSpec) -> EvalRunSpec:
    """So that nothing is uploaded, and no key is asked for, on behalf of what will not run."""
    if spec.eval_selector:
        return spec
    judged = any(step.judge and not eval_.judge for eval_ in spec.evals for step in eval_.steps)
    parents = {one.name: one.spec.extends for one in spec.environments}
    used: set[str] = set()
    name: str | None
    for name, _ in cells.environments_named(spec, spec.evals):
        while name and name not in used:
            used.add(name)
            name = parents.get(name)
    # One in the cluster may extend any of ours.
    kept = [one for one in spec.environments if one.name in used or not used <= parents.keys()]
    return spec.model_copy(update={"environments": kept, "judge": spec.judge if judged else None})


def _outside(spec: EvalRunSpec, loaded: loading.Loaded) -> Iterator[Outside]:
    ours = [one.name for one in loaded.spec.environments]
    parents = [(one.spec.extends, one) for one in spec.environments]
    for name, part in [*cells.environments_named(spec, spec.evals), *parents]:
        if name and name not in ours:
            yield Outside(name, loaded.place_of(part or spec), did_you_mean(name, ours))


def _over_limits(spec: EvalRunSpec, place: Place) -> Iterator[Mistake]:
    """Each file may be within the limits that their sum is over."""
    try:
        EvalRunSpec.model_validate(data := spec.to_json())
    except ValidationError as error:
        for route, message in explaining.explain(error, EvalRunSpec, data):
            yield Mistake(place, f"with everything inlined, {explaining.dotted(route)}: {message}")


def _look_at_host(made: Draft, loaded: loading.Loaded) -> Iterator[Mistake]:
    """Notes in the draft what only this machine has."""
    for route, part in loading.walk(made.spec):
        if isinstance(part, Secret) and part.from_env and not any(route[:-1] == one.route for one in made.clones):
            made.variables.append(Variable(route, part.from_env, loaded.place_of(part)))
        try:
            if isinstance(part, Git) and (part.fetch or not (part.is_remote or part.uploaded)):
                made.clones.append(_clone(made.spec, route, part, loaded.place_of(part).file.parent))
            elif isinstance(part, Source) and not _varies(made.spec, route, sources.paths_of(part)):
                _list(made, route, part, loaded)
        except (Invalid, InfraError, OSError) as error:
            yield Mistake(loaded.place_of(part), str(error))
        if isinstance(part, Source) and part.default_ignores is not None and part.choice != "directory":
            yield Mistake(loaded.place_of(part), "`defaultIgnores` goes with `directory`")


def _varies(spec: EvalRunSpec, route: Route, paths: list[str]) -> bool:
    """Whether these paths, of the part at `route`, hold a variable of its eval's cases."""
    if route[0] != "evals" or not (used := variables.uses(paths)):
        return False
    return any(not used.keys().isdisjoint(case.vars or ()) for case in spec.evals[int(route[1])].cases)


def _clone(spec: EvalRunSpec, route: Route, git: Git, base: Path) -> Clone:
    from reeval_cli.manifests import host

    if _varies(spec, route, [git.directory]):
        git = git.model_copy(update={"path": sources.split_at_variable(git.directory)[0]})
    return Clone(route, git, host.repository(git, base), route[-3] in _FORMS)


def _list(made: Draft, route: Route, source: Source, loaded: loading.Loaded) -> None:
    form = _FORMS.get(route[-2])
    local = source.git if form and source.git and not (source.git.is_remote or source.git.uploaded) else None
    if source.choice not in _ON_HOST and not local and not (form == "skills" and source.content is not None):
        return
    from reeval_cli.manifests import host, listing

    base = loaded.place_of(source).file.parent
    if not form or not isinstance(source, NamedSource):
        made.listings[id(source)] = Listing(route, source, host.entries(source, base))
    elif local:
        with suppress(Invalid):  # a wrong path is reported at the repository's own line
            made.pins[id(source)] = listing.of_committed_skills(form, source, host.repository(local, base))
    elif source.content is not None:
        made.pins[id(source)] = listing.of_inline_skill(source.name, source.content)
    else:
        suites = [one.cases_from for one in loaded.spec.evals if one.cases_from and one.cases_from.directory]
        answers = [host.locate(one, loaded.place_of(one).file.parent) for one in suites]
        made.listings[id(source)] = Listing(route, source, *listing.of_skills(form, source, base, answers))


def _plan(made: Draft, loaded: loading.Loaded) -> Iterator[Mistake]:
    spec = made.spec
    if spec.retry_of or (spec.eval_selector and (not spec.evals or spec.only_cases)):
        return
    environments = {one.name: EnvironmentSpec.model_construct() for one in made.outside}
    environments |= {one.name: one.spec for one in spec.environments}
    try:
        made.plan = cells.build(spec, spec.evals, environments, partial(_cases, made))
        refusals.check(made.plan)
        yield from _look_at_cases(made, made.plan, loaded)
        known = review.Known(made.pin, _prompts(made, made.plan), {one.name for one in made.outside})
        found = review.findings(made.plan, known)
    except Invalid as error:
        found = review.Findings(str(error).splitlines(), [])
    parts: dict[str, Model] = {f'eval "{one.name}"': one for one in loaded.spec.evals}
    parts |= {f'environment "{one.name}"': one for one in loaded.spec.environments}

    def placed(line: str) -> Mistake:
        about = next((part for opening, part in parts.items() if line.startswith(opening)), spec)
        return Mistake(loaded.place_of(about), line)

    made.warnings += map(str, map(placed, found.warnings))
    yield from map(placed, found.problems)


def _look_at_cases(made: Draft, plan: Plan, loaded: loading.Loaded) -> Iterator[Mistake]:
    """Lists each `file` and `directory` whose path or glob holds variables, once for each of their values."""
    from reeval_cli.manifests import listing

    planned = {eval_.name: eval_ for eval_ in plan.evals}
    for route, part in loading.walk(made.spec):
        if isinstance(part, Source) and part.choice in _ON_HOST and _varies(made.spec, route, sources.paths_of(part)):
            place, eval_ = loaded.place_of(part), planned.get(made.spec.evals[int(route[1])].name)
            try:
                template, entries = listing.of_cases(part, place.file.parent, eval_.cases if eval_ else [])
                made.listings[id(part)] = Listing(route, part, entries, part=template)
            except (Invalid, InfraError) as error:
                yield Mistake(place, str(error))


def _prompts(made: Draft, plan: Plan) -> dict[str, Pin]:
    """The prompts in files on this machine, of the evals that have variables."""
    prompts: dict[str, Pin] = {}
    for eval_ in (eval_ for eval_ in plan.evals if eval_.variables):
        for part in (part for step in eval_.spec.steps for part in step.send_from or []):
            found = made.listings.get(id(part))
            if found and not found.part and found.entries and found.entries[0].size <= LARGEST_SPEC:
                prompts[sources.want("text", part).key] = {"text": found.entries[0].read().decode(errors="replace")}
    return prompts


def _cases(made: Draft, source: Source) -> list[str] | None:
    try:
        return case_names(paths) if (paths := made.files(source)) else None
    except InfraError as error:
        raise Invalid(f"`casesFrom` {source.directory or source.file}: {error}") from None


def _fit(made: Draft, place: Place) -> Iterator[Mistake]:
    """Where the spec is too large for one object, inline files go up as blobs. Those with variables cannot."""
    size = _size(made.spec.to_json())
    for route, part in loading.walk(made.spec) if size > LARGEST_SPEC else ():
        content = (isinstance(part, File) and part.content) or ""
        if (
            isinstance(part, File)
            and len(content) > SMALLEST_MOVED
            and (route[0] == "environments" or "$(" not in content)
        ):
            from reeval_operator import archive

            made.listings[id(part)] = Listing(route, part, [archive.of_bytes(archive.ONE_FILE, content.encode())])
            size -= _size(content) - _size(f"sha256:{0:064}")
    if size > LARGEST_SPEC:
        yield Mistake(
            place,
            f"the run is {size >> 10} KiB, and Kubernetes stores at most {LARGEST_SPEC >> 10}; "
            "move prompts into `sendFrom` files, and cases into a `casesFrom` directory",
        )


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())
