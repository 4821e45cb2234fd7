"""What a plan needs fetched, and what each need was pinned to."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from reeval_operator.api.environment import Workspace
from reeval_operator.api.evals import Case, NamedEval
from reeval_operator.api.sources import NamedSource, SecretRef, Source, tidy
from reeval_operator.contracts.record import GitSource
from reeval_operator.errors import InfraError, Invalid
from reeval_operator.plan import digests
from reeval_operator.plan.cells import Eval, Plan
from reeval_operator.plan.inherit import Environment
from reeval_operator.plan.variables import expand, uses

MOST_CASE_SOURCES = 200_000  # of one eval: those that differ by case, times its cases
Form = Literal["workspace", "files", "text", "cases", "skills", "plugin"]


class Origin(NamedTuple):
    """Where bytes come from. Each is fetched once, however many wants draw on it."""

    kind: str  # git, configMap, content or blob
    value: str  # that field, as JSON


class Want(NamedTuple):
    form: Form
    origin: Origin
    label: str  # for messages
    within: str = ""
    glob: tuple[str, ...] = ()
    optional: bool = False
    name: str = ""  # of a skill
    init: bool = False

    @property
    def key(self) -> str:
        return digests.digest(*self)[:32]

    @property
    def follows_links(self) -> bool:
        """A skill or a plugin needs what its links lead to, also where that is outside the source's directory."""
        return self.form in ("skills", "plugin")


Skill = TypedDict(
    "Skill",
    {
        "folder": str,  # where it is installed, and its name in checks and results
        "name": str,  # in its frontmatter
        "from": str,  # its author's name for the folder
        "holds": list[str],  # skills inside it
        "ignoredBy": dict[str, str],  # why a kind of harness cannot load it
        "unlistedBy": dict[str, str],  # why a kind of harness loads it and does not offer it to the model
    },
)


class Pin(TypedDict):
    """An optional source that is absent has an empty pin."""

    blob: NotRequired[str]
    text: NotRequired[str]
    names: NotRequired[list[str]]  # of cases or skills
    skills: NotRequired[list[Skill]]
    shared: NotRequired[dict[str, str]]  # what is installed beside the skills: a digest, by name
    servers: NotRequired[list[str]]  # a plugin's MCP servers
    notes: NotRequired[list[str]]  # what was left out of skills or a plugin, or changed
    commit: NotRequired[str]
    tree: NotRequired[str]
    error: NotRequired[str]


Pins = Mapping[str, Pin]


def want(form: Form, source: Source) -> Want:
    kind = source.choice
    name = source.name if isinstance(source, NamedSource) else ""
    label = str(source.git) if source.git else f"ConfigMap {source.config_map.name}" if source.config_map else name
    origin = Origin(kind, json.dumps(source.to_json()[kind], sort_keys=True))
    return Want(form, origin, f"{form} {label or kind}", "", tuple(source.glob), source.optional, name)


def want_workspace(workspace: Workspace) -> Want:
    git = {name: value for name, value in workspace.to_json().items() if name not in ("init", "glob")}
    origin = Origin("git", json.dumps(git, sort_keys=True))
    return Want("workspace", origin, f"workspace {workspace}", glob=tuple(workspace.glob), init=workspace.init)


def want_in_case(form: Form, source: Source, eval_: Eval, case: Case, pins: Pins) -> Want:
    variables = case.vars or {}
    if source.case:
        assert eval_.spec.cases_from
        origin = Origin("blob", json.dumps(pinned(want("cases", eval_.spec.cases_from), pins)["blob"]))
        within = tidy(f"{case.name}/{expand(source.case, variables)}")
        return Want(form, origin, f"case file {within}", within, tuple(source.glob), source.optional)
    wanted = want(form, source)._replace(glob=tuple(expand(pattern, variables) for pattern in source.glob))
    if source.blob_part:
        return wanted._replace(within=blob_part(source.blob_part, case))
    if source.git and varies(source.git.directory, eval_):
        # One fetch of the directory above the variables serves all cases, and they agree on the commit.
        above, rest = split_at_variable(source.git.directory)
        git = {
            name: value for name, value in (source.git.to_json() | {"path": above}).items() if name != "path" or value
        }
        within = tidy(expand(rest, variables))
        label = f"{form} {source.git.model_copy(update={'path': f'{above}/{within}'})}"
        return wanted._replace(origin=Origin("git", json.dumps(git, sort_keys=True)), within=within, label=label)
    return wanted


def varies(text: str, eval_: Eval) -> bool:
    """Whether it holds a variable that a case sets."""
    return "$(" in text and not eval_.variables.isdisjoint(uses([text]))


def split_at_variable(path: str) -> tuple[str, str]:
    """The directory that is the same for all cases, and the rest of the path."""
    above = path.partition("$(")[0].rpartition("/")[0]
    return above, path[len(above) :].lstrip("/")


def blob_part(template: str, case: Case) -> str:
    """The folder of an upload that holds what a `file` or `directory` with variables is for this case."""
    return digests.short(expand(template, case.vars or {}))


def paths_of(source: Source) -> list[str]:
    """The texts that say where a source is, in which variables expand."""
    path = source.blob_part or source.file or source.directory or source.case or ""
    return [source.git.directory if source.git else path, *source.glob]


def pinned(wanted: Want, pins: Pins) -> Pin:
    pin = pins.get(wanted.key, {"error": f"{wanted.label}: the plan did not fetch it; start a new run"})
    if "error" in pin:
        raise InfraError("SourceFailed", pin["error"])
    return pin


def of_environment(environment: Environment) -> Iterator[Want]:
    spec = environment.spec
    if spec.workspace:
        yield want_workspace(spec.workspace)
    yield from (want(form, source) for form, source in _of_environment(environment))


def _of_environment(environment: Environment) -> Iterator[tuple[Form, Source]]:
    spec = environment.spec
    yield from (("files", file) for file in spec.files if file.content is None)
    if spec.rules and spec.rules.content is None:
        yield "text", spec.rules
    yield from (("skills", skill) for skill in spec.skills)
    yield from (("plugin", plugin) for plugin in spec.plugins)


def of_eval(spec: NamedEval, *, solution: bool = True) -> Iterator[tuple[Form, Source]]:
    """Its sources that are not inline, apart from `casesFrom`."""
    files = [*spec.files, *(file for step in spec.steps for file in step.place or [])]
    files += spec.solution.files if spec.solution and solution else []
    yield from (("files", file) for file in files if file.content is None)
    yield from (("text", part) for step in spec.steps for part in step.send_from or [] if part.content is None)


def of_cases(eval_: Eval, pins: Pins, *, solution: bool) -> Iterator[Want]:
    """Raises Invalid."""
    if eval_.spec.cases_from and "blob" not in pins[want("cases", eval_.spec.cases_from).key]:
        return
    needs = [
        (form, source, bool(source.case) or any(varies(text, eval_) for text in paths_of(source)))
        for form, source in of_eval(eval_.spec, solution=solution)
    ]
    if (count := sum(by_case for _, _, by_case in needs) * len(eval_.cases)) > MOST_CASE_SOURCES:
        raise Invalid(
            f'eval "{eval_.name}": its cases name {count:,} sources, and the limit is {MOST_CASE_SOURCES:,}; '
            "name one folder in place of its files"
        )
    for form, source, by_case in needs:
        for case in eval_.cases if by_case else eval_.cases[:1]:
            yield want_in_case(form, source, eval_, case, pins)


def commits(plan: Plan, pins: Pins) -> list[GitSource]:
    """The commit of each git source, apart from workspaces, which the record has with their environments."""
    wants = [(source, want(form, source)) for one in plan.environments for form, source in _of_environment(one)]
    for eval_ in plan.evals:
        wants += [(eval_.spec.cases_from, want("cases", eval_.spec.cases_from))] if eval_.spec.cases_from else []
        for form, source in of_eval(eval_.spec):
            if source.git:
                each = (want_in_case(form, source, eval_, case, pins) for case in eval_.cases)
                wants += islice(((source, one) for one in each if "commit" in pins.get(one.key, {"commit": ""})), 1)
    found = {(str(source.git), pins.get(one.key, {}).get("commit")) for source, one in wants if source.git}
    return [{"source": source, "commit": commit} for source, commit in sorted(one for one in found if one[1]) if commit]


def secrets_of(environment: Environment) -> list[SecretRef]:
    spec = environment.spec
    values = [
        *spec.env,
        *(value for server in spec.mcp for value in (*server.env, *server.headers)),
        *(value for service in spec.services for value in service.env),
    ]
    return [value.secret_ref for value in values if value.secret_ref]


def case_names(paths: list[str]) -> list[str]:
    """The subfolders, apart from hidden ones."""
    names = sorted({path.partition("/")[0] for path in paths if "/" in path and not path.startswith(".")})
    if not names:
        raise InfraError("SourceFailed", "it has no subfolders, and each case is one")
    if odd := next((name for name in names if not name.isprintable()), None):
        raise InfraError("SourceFailed", f"the folder {odd!a} needs a name that can be printed")
    return names
