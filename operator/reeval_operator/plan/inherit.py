"""Lays an environment over its parents."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from reeval_operator.api.base import seconds
from reeval_operator.api.environment import EnvironmentSpec
from reeval_operator.api.environment import SetupCommand as SetupSpec
from reeval_operator.contracts.attempt import SetupCommand
from reeval_operator.errors import Invalid

DEEPEST = 32
_REPLACED = ("sandbox", "workspace", "rules", "egress", "snapshot")
_MERGED = ("env", "skills", "plugins", "mcp", "services")


class MissingEnvironment(Invalid):
    """It may yet be applied."""


@dataclass(frozen=True, eq=False)
class Environment:
    name: str
    spec: EnvironmentSpec  # with everything inherited, apart from setup
    setup: list[SetupCommand]
    chain: list[str]  # itself, then its ancestors


def empty(name: str) -> Environment:
    return Environment(name, EnvironmentSpec(), [], [])


def flatten(name: str, specs: Mapping[str, EnvironmentSpec]) -> Environment:
    chain = _chain(name, specs)
    layers = [specs[link] for link in reversed(chain)]
    fields: dict[str, Any] = {"files": [file for layer in layers for file in layer.files]}
    for field in _REPLACED:
        fields[field] = next((value for layer in layers[::-1] if (value := getattr(layer, field)) is not None), None)
    for field in _MERGED:
        fields[field] = list({item.name: item for layer in layers for item in getattr(layer, field)}.values())
    setup = [_command(command, link) for link in reversed(chain) for command in specs[link].setup]
    return Environment(name, EnvironmentSpec.model_construct(**fields), setup, chain)


def _chain(name: str, specs: Mapping[str, EnvironmentSpec]) -> list[str]:
    chain: list[str] = []
    link: str | None = name
    while link:
        if link in chain:
            raise Invalid(
                f"environments extend one another in a cycle: {' -> '.join([*chain, link])}; drop one `extends`"
            )
        if len(chain) > DEEPEST:
            raise Invalid(f'environment "{name}" has over {DEEPEST} ancestors; merge some of them')
        if link not in specs:
            asker = f', which "{chain[-1]}" extends' if chain else ""
            close = get_close_matches(link, specs, 1)
            fix = f'did you mean "{close[0]}"?' if close else "define it, or correct the name"
            raise MissingEnvironment(f'there is no environment "{link}"{asker}; {fix}')
        chain.append(link)
        link = specs[link].extends
    return chain


def _command(command: str | SetupSpec, environment: str) -> SetupCommand:
    full = SetupSpec(run=command) if isinstance(command, str) else command
    return {"run": full.run, "timeout": seconds(full.timeout), "cwd": full.cwd, "environment": environment}
