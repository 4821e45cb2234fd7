"""What a harness module provides. It is pure: the supervisor writes the files and runs the commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from reeval_operator import providers
from reeval_operator.contracts import pod_layout
from reeval_operator.errors import Invalid

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Agent, Event, Layer, Protocol

OWN = ".reeval"  # in the home directory: our files, which leave the user's own settings as they are
RELAY = f"http://127.0.0.1:{pod_layout.LOCAL_RELAY_PORT}"
NO_KEY = "reeval-adds-the-key"  # clients refuse to start without one


class Driver:
    """One conversation with a coding agent."""

    package: ClassVar[str | None] = None  # on npm
    version: ClassVar[str | None] = None  # the one that the tests run
    protocol: ClassVar[Protocol | None] = None  # None: any, named before the model
    speaks_events: ClassVar[bool] = True  # stdout is a stream of events, one a line; otherwise it is the reply

    def __init__(self, agent: Agent) -> None:
        """In `agent`, every MCP variable already has its `value`."""
        self.agent = agent

    @classmethod
    def provider(cls, model: str) -> tuple[Protocol, str]:
        """The protocol to relay, and the model's name at the provider. Raises Invalid."""
        if cls.protocol:
            return cls.protocol, model
        for protocol in providers.PROTOCOLS:
            if model.startswith(f"{protocol}/") and (name := model.removeprefix(f"{protocol}/")):
                return protocol, name
        raise Invalid(f'the model "{model}" must begin with its protocol: anthropic/, openai/ or gemini/')

    @classmethod
    def refusal(cls, *, plugins: bool, effort: str | None, checks: set[str]) -> str | None:
        """Why this harness cannot honour these parts of a plan, if it cannot."""
        return None

    @classmethod
    def install(cls, version: str | None) -> str:
        """If it has a `package`: the shell script that leaves it, ready to run, in layout.HARNESS_BUILD."""
        raise NotImplementedError

    def files(self) -> list[Layer]:
        """Its settings, rules, skills and plugins, all under `~/`."""
        raise NotImplementedError

    def env(self) -> dict[str, str]:
        return {}

    def probe(self) -> str | None:
        """A shell command that prints the version last, or fails having printed what the image lacks."""
        return None

    def command(self) -> str:
        """The shell command for the next turn. The prompt is on its stdin."""
        raise NotImplementedError

    def read(self, line: str) -> list[Event]:
        """The events that one line of stdout completes. Raises InfraError if an MCP server did not start."""
        return []

    def finish(self) -> list[Event]:
        """The events still buffered when the turn ends."""
        return []
