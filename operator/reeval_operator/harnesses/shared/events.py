"""Builds transcript events, so that a check means the same on every harness."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypedDict

from reeval_operator.contracts import pod_layout
from reeval_operator.providers.loose import Json

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Event

_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]{1,64})/SKILL\.md")


class Meaning(TypedDict, total=False):
    """What a tool call is, whatever the harness calls it."""

    kind: Literal["command", "edit", "read", "mcp", "skill", "other"]
    command: str
    paths: list[str]
    server: str
    mcpTool: str
    skill: str


def said(kind: Literal["text", "reasoning"], text: str) -> list[Event]:
    return [{"type": kind, "text": text}] if text.strip() else []


def failed(text: str) -> list[Event]:
    return [{"type": "error", "text": text or "the harness gave no reason"}]


def on_files(kind: Literal["edit", "read"], paths: Iterable[str]) -> Meaning:
    return {"kind": kind, "paths": [path.removeprefix(f"{pod_layout.WORKSPACE}/") for path in paths if path]}


def skill(name: str) -> Meaning:
    return {"kind": "skill", "skill": name.rpartition(":")[2]}  # a plugin's skill is `plugin:skill`


def called(call_id: str, tool: str, arguments: Json, meaning: Meaning, output: str, *, ok: bool) -> Event:
    event: Event = {"type": "tool", "id": call_id, "tool": tool, "input": arguments, "output": output, "ok": ok}
    event.update(meaning)  # type: ignore[typeddict-item]
    if not ok:
        event.pop("skill", None)
    elif meaning["kind"] in ("command", "read"):
        read = _SKILL_FILE.search(" ".join([meaning.get("command", ""), *meaning.get("paths", [])]))
        if read:
            event["skill"] = read[1]
    return event
