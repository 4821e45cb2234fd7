"""The user's containers: who runs where, with which variables, and for how long."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError
from reeval_operator.supervisor.agent.mask import masker
from reeval_operator.supervisor.agent.transcript import scrub
from reeval_operator.supervisor.clock import Clock
from reeval_operator.supervisor.egress.proxy import Proxy
from reeval_operator.supervisor.output import Output, clip, last_lines

if TYPE_CHECKING:
    from collections.abc import Callable

    from reeval_operator.contracts.attempt import Spec, Variable
    from reeval_operator.supervisor.sandbox.shell import Process, Shell

_SEES = {"agent": ("agent",), "checks": ("agent", "checks"), "setup": ("agent", "checks", "setup")}
_PROXY = f"http://127.0.0.1:{pod_layout.LOCAL_PROXY_PORT}"
_DEFAULTS = {
    "HOME": pod_layout.HOME,
    "USER": "reeval",
    "TMPDIR": pod_layout.TMP,
    # The image is read-only, so installs go to the home directory.
    "NPM_CONFIG_PREFIX": f"{pod_layout.HOME}/.local",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "CARGO_HOME": f"{pod_layout.HOME}/.cargo",
    "GOPATH": f"{pod_layout.HOME}/go",
    # The workspace's own folder belongs to root.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "safe.directory",
    "GIT_CONFIG_VALUE_0": pod_layout.WORKSPACE,
    "NODE_USE_ENV_PROXY": "1",
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), _PROXY),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1"),
}
_CA_VARIABLES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")


def value_of(variable: Variable) -> str:
    return os.environ[variable["secret"]] if "secret" in variable else variable["value"]


class Sandbox:
    def __init__(self, spec: Spec, shells: dict[str, Shell]) -> None:
        self.agent = shells["agent"]
        self.checks = shells.get("checks", self.agent)
        self.shells = list(shells.values())
        self.clock = Clock()
        self.fault: InfraError | None = None
        self.mask = masker(value for name, value in os.environ.items() if name.startswith(pod_layout.SECRET_PREFIX))
        self.proxy = Proxy(spec["network"], self.clock, self.interrupt)
        self._variables, self._case = spec["env"], spec["caseEnv"]
        self._defaults = _DEFAULTS | self._trust(spec["network"]["extraCA"])
        self._memory_kills: dict[str, int] = {}

    def env(self, viewer: str) -> dict[str, str]:
        seen = [variable for variable in self._variables if variable["to"] in _SEES[viewer]]
        own = {variable["name"]: value_of(variable) for variable in seen}
        return self._defaults | own | ({} if viewer == "setup" else self._case)

    def interrupt(self, fault: InfraError) -> None:
        """From any thread: ends the attempt as an infra error."""
        self.fault = self.fault or fault

    def wait(self, process: Process, seconds: float, until: Callable[[], bool] | None = None) -> bool:
        """Whether it ended, or `until` held, in time. If not, it is killed. Raises InfraError."""
        deadline = self.clock.now() + seconds
        in_time = True
        while not (until and until()) and not process.ended.wait(0.01 if until else 0.05):
            if self.fault or process.error or self.clock.now() >= deadline:
                process.kill()
                in_time = False
                break
        if error := process.error:
            message = f"reeval could not read what a command printed, which is a bug in reeval: {error!r:.500}"
            self.interrupt(error if isinstance(error, InfraError) else InfraError("SupervisorFailed", message))
        self.raise_fault()
        return in_time

    def raise_fault(self) -> None:
        if self.fault:
            raise self.fault

    def ending(self, shell: Shell, process: Process) -> str:
        """How a command that did not succeed ended."""
        kills = shell.memory_kills()
        out_of_memory = kills > self._memory_kills.get(shell.container, 0)
        self._memory_kills[shell.container] = kills
        how = "was killed" if process.exit_code is None else f"exited {process.exit_code}"
        return f"{how}, having hit the sandbox's memory limit" if out_of_memory else how

    def log(self, output: Output, most: int = 128 << 10) -> str:
        """Masked before it is clipped, so that no part of a secret is left at the cut."""
        return clip(self.safe(output.text()), most)

    def safe(self, text: str) -> str:
        return scrub(self.mask(text))

    def tail(self, text: str) -> str:
        lines = last_lines(self.safe(text))
        return f"\n{lines}" if lines else ""

    def _trust(self, extra_ca: str) -> dict[str, str]:
        if not extra_ca:
            return {}
        with open("/etc/ssl/certs/ca-certificates.crt") as system:
            bundle = f"{system.read()}\n{extra_ca}\n"
        for shell in self.shells:
            with open(f"{shell.folder}/ca.crt", "w") as file:
                file.write(bundle)
        return dict.fromkeys(_CA_VARIABLES, f"{pod_layout.CONTROL}/ca.crt")
