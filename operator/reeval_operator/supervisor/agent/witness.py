"""Follows the harness's model requests: which model ran, what it was offered, and what sub-agents did. No I/O."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from reeval_operator.errors import InfraError
from reeval_operator.providers import model_names
from reeval_operator.supervisor.agent.arrivals import Arrivals

if TYPE_CHECKING:
    from collections.abc import Mapping

    from reeval_operator.contracts.attempt import Arrival, ModelCall
    from reeval_operator.harnesses.base import Driver
    from reeval_operator.harnesses.shared.skills import Skill
    from reeval_operator.providers.requests import Call, Shown

# These tell the harness's own conversation from that of a second copy, which the agent may start from its shell.
_CONVERSATION_HEADERS = ("user-agent", "x-claude-code-session-id", "thread-id")


class Witness:
    def __init__(
        self, harness: Driver, skills: list[Skill], given: list[Skill], tools: dict[str, dict[str, str]]
    ) -> None:
        """`given` is the part of `skills` that the harness must offer. `tools` are the MCP servers' own lists."""
        self.arrivals = Arrivals(harness.agent["rules"], skills, tools)
        self.asked = False  # whether the model has taken a request in this turn
        self.saw_subagent = False
        self._harness = harness
        self._due = {skill.folder for skill in given} - set(harness.agent.get("unlisted", []))
        self._client: str | None = None
        self._conversation: list[str | None] | None = None
        self._main_models: set[str] = set()
        self._known_calls: set[int] = set()

    def begin_turn(self) -> None:
        self.asked, self._conversation = False, None

    def see(self, headers: Mapping[str, str], model: str, shown: Shown) -> list[Call]:
        """Takes in one request. Returns the calls in it that are new, and that the harness does not report."""
        client = headers.get("user-agent", "").partition("/")[0]
        if self._client is None:
            self._client = client
            self._harness.note_client(headers.get("user-agent", ""))
        if self._harness.speaks_events and client != self._client:
            return []  # a program of the agent's
        self.asked = True
        self.arrivals.see(shown)
        if len(shown.tools) < 2:
            return []  # a title, a summary or a search, for which harnesses choose their own models
        new = [call for call in shown.calls if self.is_new(call)]
        if self._harness.is_subagent(headers, shown):
            self.saw_subagent = True
            return new
        conversation = [headers.get(name) for name in _CONVERSATION_HEADERS]
        self._conversation = self._conversation or conversation
        if conversation == self._conversation:
            self._main_models.add(model)
            self._harness.note_results(new)
        return []

    def is_new(self, call: Call) -> bool:
        """Some servers give the same id to many calls."""
        key = hash((call.id, call.tool, json.dumps(call.arguments)))
        new = key not in self._known_calls
        self._known_calls.add(key)
        return new

    def wrong_model(self, calls: list[ModelCall], *, turn_is_over: bool = False) -> InfraError | None:
        """Only the main conversation counts. A skill that names a model has chosen it on the user's behalf."""
        kind, named = self._harness.agent["kind"], self._harness.named_model()
        chosen = any(skill.field("model") for skill in self.arrivals.loaded_skills())
        models = self._main_models
        if turn_is_over and not models and named:  # an agent with hardly any tools has no main conversation to tell
            asked = {call["model"] for call in calls if call["by"] == "agent"}
            models = set() if any(model_names.same(named, each) for each in asked) else asked
        for model in sorted(models):
            if named and not chosen and not model_names.same(named, model):
                other = (
                    "pass it $REEVAL_MODEL in `run`" if self._harness.converses else f"pin another `version` of {kind}"
                )
                return InfraError("WrongModel", f"{kind} ran {model} in place of {named}; name that model, or {other}")
        for call in calls:
            served = call.get("served", "")
            if (
                call["by"] == "agent"
                and call["model"] in self._main_models
                and model_names.differ(call["model"], served)
            ):
                message = f"the provider answered with {served} when {kind} asked for {call['model']}"
                return InfraError("WrongModel", f"{message}; name the model that it serves")
        return None

    def not_offered(self) -> InfraError | None:
        missing = [_spelled(each) for each in self.arrivals.records() if not each["offered"] and self._is_due(each)]
        if not missing:
            return None
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        where = f". Skills are put in {self._harness.skills_folder}" if self._harness.converses and self._due else ""
        return InfraError(
            "NotOffered",
            f"{self._harness.agent['kind']} never offered its model {', '.join(missing[:5])}{more}, so the attempt "
            "says nothing about that. A harness drops what it cannot parse, what its settings turn off, skills past "
            f"its budget for their list, and an MCP server that prints its log on stdout{where}",
        )

    def _is_due(self, arrival: Arrival) -> bool:
        return arrival["kind"] != "skill" or arrival["name"] in self._due


def _spelled(arrival: Arrival) -> str:
    if arrival["kind"] == "tool":
        return f"the tool {arrival['name']} of the MCP server {arrival['server']}"
    return "the rules" if arrival["kind"] == "rules" else f"the skill {arrival['name']}"
