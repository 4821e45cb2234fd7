"""Finds the skills that are on the volumes before the agent starts."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from reeval_operator.harnesses.shared.skills import Skill
from reeval_operator.providers import loose
from reeval_operator.supervisor.sandbox import files

if TYPE_CHECKING:
    from reeval_operator.harnesses.base import Driver

_LONGEST = 1 << 20


def installed(harness: Driver) -> list[Skill]:
    """Those in every folder that the harness reads, and in its plugins."""
    folders = (harness.skills_folder, *harness.other_skills_folders)
    plugins = [skill for name in harness.plugin_folders() for skill in _of_plugin(harness, name)]
    return [skill for folder in folders for skill in _in_folder(folder)] + plugins


def given(harness: Driver, before: list[Skill]) -> list[Skill]:
    """Those that the Environment's `skills` and `plugins` brought. `before` is what `installed` found without them."""
    usual = [name for name in harness.plugin_folders() if _declared_folders(harness, name) == ["skills"]]
    found = _in_folder(harness.skills_folder) + [skill for name in usual for skill in _of_plugin(harness, name)]
    return [skill for skill in found if skill not in before]


def _of_plugin(harness: Driver, name: str) -> list[Skill]:
    if not harness.reads_plugin_skills:
        return []
    root = harness.plugin_folders()[name]
    folders = dict.fromkeys(["skills", *_declared_folders(harness, name)])
    found = [skill for folder in folders for skill in _in_folder(f"{root}/{folder}") or _skill_at(f"{root}/{folder}")]
    return [skill._replace(plugin=name) for skill in dict.fromkeys(found)]


def _declared_folders(harness: Driver, plugin: str) -> list[str]:
    manifests = (_read(f"{harness.plugin_folders()[plugin]}/{name}") for name in harness.plugin_manifests)
    declared = loose.parse(next(filter(None, manifests), "")).get("skills", "skills")
    return [os.path.normpath(str(each)) for each in (declared if isinstance(declared, list) else [declared])]


def _in_folder(folder: str) -> list[Skill]:
    try:
        names = sorted(os.listdir(files.locate(folder)))
    except (OSError, ValueError):
        return []
    return [skill for name in names if not name.startswith(".") for skill in _skill_at(f"{folder}/{name}")]


def _skill_at(folder: str) -> list[Skill]:
    text = _read(f"{folder}/SKILL.md")
    return [Skill(os.path.basename(folder), text)] if text else []


def _read(path: str) -> str:
    try:
        return files.read(files.locate(path), _LONGEST).decode("utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return ""
