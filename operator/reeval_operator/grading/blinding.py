"""Takes out of a transcript what would tell a judge which arm it is looking at. Pure.

That is whatever an Environment gave the agent: the calls that load its skills and rules, and the folders that hold
them. What the agent says and does with them stays.
"""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from reeval_operator import harnesses
from reeval_operator.contracts import pod_layout
from reeval_operator.harnesses.base import OWN

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Event

_DRIVERS = [harnesses.load(kind) for kind in harnesses.KINDS]


def _any_of(paths: list[str]) -> str:
    return "|".join(re.escape(path.removeprefix("~/")) for path in sorted(set(paths)) if path)


_HOME = rf"(?:~|\$HOME|\$\{{HOME\}}|{pod_layout.HOME}|/root|/home/[\w.-]+)\"?/"
_SKILLS = _any_of([folder for each in _DRIVERS for folder in (each.skills_folder, *each.other_skills_folders)])
_GUIDES = "guides"  # in the home directory: the other files of a skill whose text is in the rules
_PLUGINS = _any_of([f"{OWN}/plugins", ".codex/plugins", *(getattr(each, "plugins_folder", "") for each in _DRIVERS)])
_RULES = _any_of(["~/AGENTS.md", *(getattr(each, "rules_file", "") for each in _DRIVERS)])
_NAME = r"[^\s/\"'`\\)]+"
# A skill's or a plugin's own folder, as the start of a path.
_GIVEN_FOLDER = re.compile(
    rf"{_HOME}(?:(?:{_SKILLS}|{_GUIDES}\b)(?:/{_NAME})?|(?:{_PLUGINS})(?:/{_NAME})?(?:/skills/{_NAME})?)/?"
)
_GIVEN = re.compile(rf"(?:{_SKILLS}|{_PLUGINS})\b|{_HOME}(?:{_RULES}|{_GUIDES}\b)|\bSKILL\.md")
_RULES_FILE = re.compile(rf"{_HOME}(?:{_RULES})")
# These only look. With a redirection or a substitution, they could do more.
_LOOKS = re.compile(
    r"\s*(?:cat|cd|sed -n|head|tail|nl|wc|ls|grep|rg|tree|stat)\s(?:[^>`$&(]|\$HOME|\$\{HOME\}|2>/dev/null)*"
)
_COMMANDS = re.compile(r"(&&|\|\||;|\n)")
_SKILL_TOOLS = ("skill", "activate_skill")


def text(said: str) -> str:
    """Rewrites each path inside a skill's or a plugin's folder as if that folder were the current one."""
    return _RULES_FILE.sub("./notes.md", _GIVEN_FOLDER.sub("./", said))


def events(transcript: list[Event]) -> list[Event]:
    return [shown for event in transcript if (shown := _event(event))]


def _event(event: Event) -> Event | None:
    if event["type"] != "tool":
        return event
    if event.get("kind") == "skill" or event.get("tool", "").lower() in _SKILL_TOOLS:
        return None
    if event.get("kind") == "read" and _GIVEN.search(json.dumps(event.get("input"))):
        return None
    parts = _COMMANDS.split(event.get("command", ""))
    commands = list(zip(["", *parts[1::2]], parts[::2], strict=True))
    rest = [(joint, command) for joint, command in commands if not _only_looks_at_given(command)]
    if len(rest) == len(commands):
        return event
    if not (left := "".join(joint + command for joint, command in rest).lstrip("&|; \n")):
        return None
    # The rest of the command is the agent's work, but its output cannot be told from the skill's text.
    printed = any(not each[1].lstrip().startswith("cd ") for each in set(commands) - set(rest))
    return event | {"input": {"command": left}, "output": "[left out]" if printed else event.get("output", "")}


def _only_looks_at_given(command: str) -> bool:
    return bool(_GIVEN.search(command)) and all(_LOOKS.fullmatch(part) for part in command.split("|"))
