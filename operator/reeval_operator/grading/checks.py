"""Checks that only look at what has been recorded. Pure."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from reeval_operator.durations import spell

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from reeval_operator.contracts.attempt import Change, Event

    # Whether it holds (None if that cannot be told), and what was found.
    Finding = tuple[bool | None, str]


def holds(wanted: dict[str, Any], text: str) -> bool:
    return wanted.get("contains", "") in text and bool(re.search(wanted.get("matches", ""), text))


def in_text(wanted: dict[str, Any], text: str, subject: str, *, whole: bool = True) -> Finding:
    terms = {"contains": "contain", "matches": "match"}
    asked = " and ".join(
        f"{verb} {json.dumps(wanted[key], ensure_ascii=False)}" for key, verb in terms.items() if key in wanted
    )
    if holds(wanted, text):
        return True, f"{subject} does {asked}" if asked else f"{subject} exists"
    if not whole:
        return None, f"{subject} is too long to search whole, and the part that was kept does not {asked}"
    return False, f"{subject} does not {asked}"


def in_diff(wanted: dict[str, Any], changes: list[Change]) -> Finding:
    statuses = {change["path"]: change["status"] for change in changes}
    found = "changed: " + _some(f"{path} ({status})" for path, status in statuses.items())
    if "equals" in wanted:
        expected = {item["path"].removeprefix("./"): item.get("status") for item in wanted["equals"]}
        if expected.keys() != statuses.keys() or any(expected[path] not in (None, statuses[path]) for path in expected):
            listed = _some(f"{path} ({status})" if status else path for path, status in expected.items())
            return False, f"expected: {listed}; {found}"
    if wanted.get("touches") or wanted.get("within"):
        from reeval_operator import globs

        for pattern in wanted.get("touches", []):
            if not any(map(globs.selector([pattern]), statuses)):
                return False, f"nothing that matches {pattern} changed; {found}"
        inside = globs.selector(wanted.get("within", []))
        if outside := [path for path in statuses if not inside(path)]:
            return False, f"changed outside {', '.join(wanted['within'])}: {_some(outside)}"
    return True, found


def in_calls(kind: str, wanted: dict[str, Any], events: list[Event], *, whole: bool) -> Finding:
    calls = [event for event in events if event["type"] == "tool"]
    if kind == "agentRan":
        noun, seen = (
            "commands",
            [(call["command"], holds(wanted, call["command"])) for call in calls if "command" in call],
        )
    elif kind == "usedSkill":
        # A plugin's skill is named plugin:skill.
        skills = [event["skill"] for event in events if "skill" in event]
        noun, seen = "skills", [(skill, wanted["value"] in (skill, skill.rpartition(":")[2])) for skill in skills]
    else:
        noun, seen = "tools", [(call.get("tool", ""), _is_call(wanted, call)) for call in calls]
    if matching := [name for name, matches in seen if matches]:
        return True, f"matching {noun}: {_some(matching)}"
    if not whole:
        return None, "the transcript was too long to keep whole, and nothing in the part that was kept matches"
    return False, f"no match among the agent's {noun}: {_some(name for name, _ in seen)}"


def _is_call(wanted: dict[str, Any], call: Event) -> bool:
    if "server" in wanted:
        named = call.get("server") == wanted["server"] and wanted.get("tool") in (None, call.get("mcpTool"))
    else:
        named = wanted["name"] in (call.get("tool"), call.get("kind"))
    return named and holds(wanted.get("input", {}), json.dumps(call.get("input", {}), ensure_ascii=False))


def in_hosts(pattern: str, asked: set[str], *, whole: bool) -> Finding:
    from reeval_operator.network import hosts

    found = any(hosts.matches(pattern, host) for host in asked)
    return found or (False if whole else None), f"the agent asked for: {_some(sorted(asked))}"


def within_limits(limits: dict[str, Any], used: dict[str, float | None]) -> Finding:
    spelled = {name: spell if name == "duration" else str for name in limits}
    for name, limit in limits.items():
        if (amount := used[name]) is not None and amount > limit:
            return False, f"{name}: {spelled[name](amount)}, over the limit of {spelled[name](limit)}"
    if unknown := [name for name in limits if used[name] is None]:
        return None, f"the agent's {unknown[0]} are not known"
    return True, "the agent stayed within the limits"


def _some(items: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - 10} more" if len(distinct) > 10 else ""
    return ", ".join(distinct[:10]) + more or "none"
