"""Readies a drafted regrade for sending."""

from typing import Any

from reeval_cli.manifests.draft import Draft, unset
from reeval_operator.api.mistakes import refuse
from reeval_operator.api.run import Harness


def without_agents_keys(made: Draft) -> None:
    """No agent starts, so its secrets are neither asked for nor sent. Raises Invalid."""
    harnesses = [_without_secrets(one.to_json()) for one in made.spec.harnesses]
    made.spec = made.spec.model_copy(update={"harnesses": list(map(Harness.model_validate, harnesses))})
    made.variables = [one for one in made.variables if one.route[0] != "harnesses"]
    refuse(unset(made.variables))


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    if not isinstance(value, dict):
        return value
    kept = {name: _without_secrets(item) for name, item in value.items() if name != "fromEnv"}
    return kept | {"secretRef": {"name": "unused", "key": "unused"}} if "fromEnv" in value else kept
