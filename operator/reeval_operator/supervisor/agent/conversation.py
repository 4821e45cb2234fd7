"""The turns of one attempt: starts the harness, and turns what it prints into the transcript."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reeval_operator import harnesses
from reeval_operator.errors import InfraError
from reeval_operator.supervisor.agent.transcript import Transcript
from reeval_operator.supervisor.output import Lines, Output
from reeval_operator.supervisor.sandbox import layers
from reeval_operator.supervisor.sandbox.containers import value_of

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Agent, Arrival, Event, ModelCall, Spec
    from reeval_operator.supervisor.egress.relay import Relay
    from reeval_operator.supervisor.operator_client import OperatorClient
    from reeval_operator.supervisor.sandbox.containers import Sandbox
    from reeval_operator.supervisor.sandbox.shell import Process

START_TIMEOUT = 90.0


class Conversation:
    def __init__(self, sandbox: Sandbox) -> None:
        self.transcript = Transcript(sandbox.mask)
        self.stderr = Output()
        self.turn = 0
        self.reply_is_whole = True
        self.version = ""
        self.relay: Relay | None = None
        self.tools: dict[str, dict[str, str]] = {}  # of each MCP server: descriptions, by name
        self._sandbox = sandbox
        self._began = 0.0
        self._error = ""

    @property
    def calls(self) -> list[ModelCall]:
        return list(self.relay.calls) if self.relay else []

    @property
    def tool_calls(self) -> int:
        return sum(event["type"] == "tool" for event in self.transcript.events)

    def arrivals(self) -> list[Arrival]:
        """What the model's requests so far show of the rules, skills and MCP tools."""
        return []

    def skills_loaded(self) -> set[str]:
        """Every name of each skill whose text has reached the model."""
        return {event["skill"] for event in self.transcript.events if "skill" in event}

    def models(self) -> list[str]:
        """The models that have answered the agent."""
        return sorted({call.get("served", call["model"]) for call in self.calls if call["by"] == "agent"})

    def open(self, spec: Spec, agent: Agent, link: OperatorClient) -> None:
        """Writes the harness's files, and proves that it and its MCP servers start."""
        sandbox = self._sandbox
        for server in agent["mcp"]:
            for variable in server.get("env", []):
                variable["value"] = value_of(variable)
        if agent["route"] or spec["judge"] or any("route" in server for server in agent["mcp"]):
            from reeval_operator.supervisor.egress.relay import Relay

            self.relay = Relay(spec["network"]["gateway"], agent, sandbox.clock.stopped, sandbox.interrupt)
            self.relay.start()
        self._harness = harnesses.load(agent["kind"])(agent)
        layers.lay(link, self._harness.files())
        if probe := self._harness.probe():
            self._prove_harness(agent["kind"], probe)
        if agent["mcp"]:
            from reeval_operator.supervisor.agent import mcp

            self.tools = mcp.prove(agent["mcp"], sandbox, self._env(), self.relay)
        self._began = sandbox.clock.now()

    def send(self, prompt: str, seconds: float) -> str | None:
        """Runs a turn. Returns why it did not end well, if it did not."""
        sandbox, harness = self._sandbox, self._harness
        self.turn += 1
        self._error = ""
        self._add({"type": "prompt", "text": prompt})
        stdout, lines = Output(), Lines(self._read)
        process = sandbox.agent.start(
            harness.command(),
            self._env() | {"REEVAL_TURN": str(self.turn)},
            stdin=prompt.encode(errors="replace"),
            out=lines.write if harness.speaks_events else stdout.write,
            err=self.stderr.write,
        )
        in_time = sandbox.wait(process, seconds)
        sandbox.agent.kill_all()
        lines.flush()
        for event in harness.finish():
            self._add(event)
        if not harness.speaks_events:
            self._add({"type": "text", "text": stdout.text().removesuffix("\n")})
            self.reply_is_whole = not stdout.dropped
        self._add({"type": "turn-end"})
        sandbox.raise_fault()
        if not in_time:
            self._raise_if_blameless("HarnessStalled", "it timed out")
            raise TimeoutError
        if trouble := self._trouble(process):
            self._raise_if_blameless("HarnessFailed", trouble)
        return trouble

    def _trouble(self, process: Process) -> str | None:
        sandbox = self._sandbox
        if self._error:
            return f"the harness ended turn {self.turn} in error:{sandbox.tail(self._error)}"
        if process.exit_code != 0:
            ending = sandbox.ending(sandbox.agent, process)
            return f"the agent {ending} in turn {self.turn}{sandbox.tail(self.stderr.text())}"
        return None

    def _raise_if_blameless(self, reason: str, trouble: str) -> None:
        """A CLI acts only on its model's word, so until the first answer there is no agent to fail."""
        if self.relay and self.relay.excuse:
            raise self.relay.excuse
        if self.relay and self._harness.speaks_events and not self.relay.answered:
            message = f"{self._harness.agent['kind']} never had an answer from its model: {trouble}"
            raise InfraError(reason, message)

    def _env(self) -> dict[str, str]:
        return self._sandbox.env("agent") | self._harness.env()

    def _read(self, line: str) -> None:
        try:
            for event in self._harness.read(line):
                self._add(event)
        except InfraError as fault:
            self._sandbox.interrupt(fault)

    def _add(self, event: Event) -> None:
        if event["type"] == "error":
            self._error = event.get("text") or "no reason given"
        self.transcript.add(event, self.turn, self._sandbox.clock.now() - self._began)

    def _prove_harness(self, kind: str, probe: str) -> None:
        sandbox, stdout, stderr = self._sandbox, Output(), Output()
        process = sandbox.agent.start(probe, self._env(), out=stdout.write, err=stderr.write)
        if not sandbox.wait(process, START_TIMEOUT) or process.exit_code != 0:
            said = sandbox.tail(stdout.text() + stderr.text())
            raise InfraError("HarnessFailed", f"{kind} does not start in the sandbox image:{said}")
        self.version = sandbox.tail(stdout.text()).rpartition("\n")[2][:100]
