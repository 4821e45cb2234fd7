"""Everything in a frozen plan that needs a pod: attempts, and the builds that they wait for."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from reeval_operator import harnesses
from reeval_operator.api.environment import EnvironmentSpec, EnvVar, Sandbox, ScopedEnvVar
from reeval_operator.api.run import Harness
from reeval_operator.api.sources import SecretRef
from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError
from reeval_operator.plan import digests, sources
from reeval_operator.plan.cells import Attempt, Cell, Eval
from reeval_operator.plan.frozen import Frozen, secret_key
from reeval_operator.plan.inherit import Environment
from reeval_operator.plan.prepared import Prepared, prepare

ARCH_LABEL = "kubernetes.io/arch"


@dataclass(frozen=True, eq=False)
class Build:
    """A setup pod, which publishes a snapshot or an installed harness."""

    id: str
    publish: Literal["auto", "always", "harness"]
    prepared: Prepared


class Work:
    def __init__(self, frozen: Frozen) -> None:
        assert frozen.settings
        self.frozen, self.settings = frozen, frozen.settings
        self.plan = frozen.plan()
        self.attempts = self.plan.attempts()
        self.prepared: dict[str, Prepared] = {}
        self.failed: dict[str, InfraError] = {}  # by environment
        self.no_snapshot: dict[str, str] = {}  # reasons, by environment
        self.builds: dict[str, Build] = {}
        self._snapshots: dict[str, Build] = {}
        self._installs: dict[Cell, Build] = {}
        for environment in self.plan.environments:
            try:
                self._need_secrets(sources.secrets_of(environment))
                self.prepared[environment.name] = prepare(environment, frozen.pins, frozen.image)
            except InfraError as error:
                self.failed[environment.name] = error
        self._plan_snapshots()
        for eval_ in self.plan.evals:
            for cell in eval_.cells:
                self._plan_install(cell)

    def prepared_for(self, attempt: Attempt) -> Prepared:
        return self.prepared[attempt.environment.name]

    def snapshot_of(self, environment: Environment) -> Build | None:
        return self._snapshots.get(environment.name)

    def install_of(self, cell: Cell) -> Build | None:
        return self._installs.get(cell)

    def builds_of(self, cell: Cell) -> list[Build]:
        return [build for build in (self.snapshot_of(cell.environment), self.install_of(cell)) if build]

    def check(self, eval_: Eval, cell: Cell) -> None:
        """Raises InfraError if something that all of the cell's attempts need could not be had."""
        if error := self.failed.get(cell.environment.name):
            raise error.with_traceback(None)
        self._need_secrets(keys_of(eval_, cell))
        if eval_.spec.cases_from:
            sources.pinned(sources.want("cases", eval_.spec.cases_from), self.frozen.pins)
        for form, source in sources.of_eval(eval_.spec, solution=False):
            if (want := sources.want(form, source)).key in self.frozen.pins:
                sources.pinned(want, self.frozen.pins)

    def _need_secrets(self, refs: list[SecretRef]) -> None:
        for ref in refs:
            if message := self.frozen.missing_secrets.get(secret_key(ref)):
                raise InfraError("SecretMissing", message)

    def _plan_snapshots(self) -> None:
        with_setup = {name: prepared for name, prepared in self.prepared.items() if prepared.environment.setup}
        keys = {name: prepared.setup_key for name, prepared in with_setup.items()}
        sharing = Counter(keys.get(attempt.cell.environment.name) for attempt in self.attempts)
        for name, prepared in with_setup.items():
            if reason := prepared.why_no_snapshot(sharing[keys[name]]):
                self.no_snapshot[name] = reason
                continue
            mode: Literal["auto", "always"] = "always" if prepared.environment.spec.snapshot == "always" else "auto"
            build = Build(digests.short(keys[name], mode), mode, prepared)
            self._snapshots[name] = self.builds.setdefault(build.id, build)

    def _plan_install(self, cell: Cell) -> None:
        harness, prepared = cell.harness, self.prepared.get(cell.environment.name)
        if harness and prepared and not harness.preinstalled and harnesses.load(harness.kind).package:
            build = self._install(harness, prepared.sandbox)
            self._installs[cell] = self.builds.setdefault(build.id, build)

    def _install(self, harness: Harness, sandbox: Sandbox) -> Build:
        command = harnesses.load(harness.kind).install(harness.version or self.frozen.default_versions[harness.kind])
        arch = (sandbox.node_selector or {}).get(ARCH_LABEL, self.frozen.arch)
        url = self.settings.npm_registry
        registry = [ScopedEnvVar(name="NPM_CONFIG_REGISTRY", value=url)] if url else []
        placed = Sandbox.model_validate({"nodeSelector": {ARCH_LABEL: arch}, "tolerations": sandbox.tolerations})
        spec = EnvironmentSpec(sandbox=placed, env=registry)
        name = f"{harness.kind}-install"
        environment = Environment(name, spec, [{"run": command, "timeout": 600, "cwd": ".", "environment": name}], [])
        return Build(digests.short(command, arch, url), "harness", prepare(environment, {}, self.frozen.image))


def keys_of(eval_: Eval, cell: Cell) -> list[SecretRef]:
    """The model keys that a cell needs."""
    holders = [holder.api_key for holder in (cell.harness, eval_.judge) if holder]
    return [key.secret_ref for key in holders if key and key.secret_ref]


def secret_variables(prepared: Prepared, *, with_agent: bool) -> dict[str, SecretRef]:
    """The secrets that the supervisor holds, by the name of its own variable for each."""
    spec = prepared.environment.spec
    variables: list[EnvVar] = [*spec.env, *(value for server in spec.mcp for value in server.env if with_agent)]
    return {secret_variable(value.secret_ref): value.secret_ref for value in variables if value.secret_ref}


def secret_variable(ref: SecretRef) -> str:
    return f"{pod_layout.SECRET_PREFIX}{digests.short(ref.name, ref.key)}"
