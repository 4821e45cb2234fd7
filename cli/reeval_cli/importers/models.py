"""Turns `--agent` and `--judge` into an EvalRun's fields, with each provider's usual variables."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reeval_cli.importers import Placed
from reeval_operator import harnesses
from reeval_operator.api.mistakes import Place, did_you_mean
from reeval_operator.errors import Invalid

# By protocol: the variables that may hold the key, and the one for another server.
_VARIABLES = {
    "anthropic": (("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL"),
    "openai": (("OPENAI_API_KEY", "CODEX_API_KEY"), "OPENAI_BASE_URL"),
    "gemini": (("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL"),
}
_FAMILIES = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "gemini"}


def fields(agents: Sequence[str], judge: str | None) -> dict[str, Any]:
    """The fields that these flags set. Raises Invalid."""
    given: dict[str, Any] = {"harnesses": list(map(_harness, agents))} if agents else {}
    if judge:
        model = _with_protocol(judge, f"--judge {judge}")
        given["judge"] = _with_access("--judge", model.partition("/")[0], {"model": model})
    return given


def _harness(agent: str) -> Placed:
    kind, _, model = agent.partition(":")
    kinds = [one for one in harnesses.KINDS if harnesses.load(one).package]
    if kind not in kinds:
        hint = did_you_mean(kind, kinds) or ". Other agents are set in an EvalRun file."
        raise Invalid(f"--agent {agent}: write KIND:MODEL, where KIND is one of {', '.join(kinds)}{hint}")
    if not model:
        raise Invalid(f"--agent {agent}: add the model, as in --agent {kind}:MODEL")
    driver = harnesses.load(kind)
    model = model if driver.protocol else _with_protocol(model, f"--agent {agent}")
    return _with_access("--agent", driver.provider(model)[0], {"kind": kind, "model": model})


def _with_protocol(model: str, flag: str) -> str:
    if model.partition("/")[0] in _VARIABLES and "/" in model:
        return model
    if protocol := next((protocol for family, protocol in _FAMILIES.items() if model.startswith(family)), None):
        return f"{protocol}/{model}"
    raise Invalid(f"{flag}: put the model's protocol before its name: anthropic/, openai/ or gemini/")


def _with_access(flag: str, protocol: str, model: dict[str, Any]) -> Placed:
    keys, server = _VARIABLES[protocol]
    model["apiKey"] = {"fromEnv": next(filter(os.environ.get, keys), keys[0])}
    if url := os.environ.get(server, "").strip():
        model["baseURL"] = url
    return Placed(Place(Path(f"{flag}, with ${server}" if url else flag)), model)
