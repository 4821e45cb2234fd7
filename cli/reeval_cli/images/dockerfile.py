"""Reads what a Dockerfile says of its bases and of its last stage, without building it. Pure."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

_VARIABLE = re.compile(r"(?<!\\)\$(?:(\w+)|\{(\w+)(?::?([-+])([^}]*))?\})")
_HEREDOC = re.compile(r"""(?:^|\s)\d*<<-?(["']?)([A-Za-z_]\w*)\1""")
_FLAG = re.compile(r"--([a-z-]+)(?:=(\S*))?\s+")


class Base(NamedTuple):
    image: str
    platform: str = ""


class Copy(NamedTuple):
    source: str  # relative to the context
    target: str  # absolute; it ends in a slash if it was written so


@dataclass
class Stage:
    """A field is None where the Dockerfile leaves it to the base image."""

    base: str = ""
    workdir: str | None = None
    user: str | None = None
    entrypoint: list[str] | None = None
    copies: tuple[Copy, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


class Dockerfile(NamedTuple):
    bases: list[Base]  # every image that the build needs
    last: Stage


def read(text: str, args: Mapping[str, str] = {}) -> Dockerfile:
    """What is malformed is passed over, since the builder reports it better."""
    bases: list[Base] = []
    stages: dict[str, Stage] = {}
    stage, count = Stage(), 0
    top_args: dict[str, str] = {}
    stage_args = top_args
    for keyword, flags, rest in _instructions(text):
        known = top_args if keyword == "FROM" else {**stage_args, **stage.env}
        words = [_expand(word, known) for word in _words(rest)]
        if not words:
            stage.entrypoint = [] if keyword == "ENTRYPOINT" else stage.entrypoint
        elif keyword == "FROM":
            if not (parent := stages.get(words[0].lower())):
                bases.append(Base(words[0], _expand(flags.get("platform", ""), known)))
            stage, stage_args = replace(parent) if parent else Stage(words[0]), {}
            stages |= {name.lower(): stage for name in (str(count), *words[2:3])}
            count += 1
        elif keyword == "ARG":
            for name, has_default, default in (word.partition("=") for word in words):
                stage_args[name] = args.get(name, default if has_default else top_args.get(name, ""))
        elif keyword == "ENV":
            pairs = (
                [word.partition("=")[::2] for word in words] if "=" in words[0] else [(words[0], " ".join(words[1:]))]
            )
            stage.env = {**stage.env, **dict(pairs)}
        elif keyword == "WORKDIR":
            stage.workdir = posixpath.normpath(posixpath.join(stage.workdir or "/", " ".join(words)))
        elif keyword == "USER":
            stage.user = words[0]
        elif keyword == "ENTRYPOINT":
            stage.entrypoint = _json_list(rest) or ["/bin/sh", "-c", rest]
        elif keyword in ("COPY", "ADD") and "from" not in flags:
            target = posixpath.join(stage.workdir or "/", words[-1])
            target = posixpath.normpath(target).rstrip("/") + "/" * target.endswith(("/", "/."))
            stage.copies += tuple(Copy(posixpath.normpath(one.lstrip("/")), target) for one in words[:-1])
        elif keyword == "COPY" and (image := _expand(flags["from"], known)).lower() not in stages:
            bases.append(Base(image))
    return Dockerfile([base for base in dict.fromkeys(bases) if base.image not in ("", "scratch")], stage)


def _instructions(text: str) -> Iterator[tuple[str, dict[str, str], str]]:
    """Gives each instruction's keyword, its flags and the rest, with lines joined and here-documents left out."""
    lines, joined = iter(re.split(r"\r?\n", text.removeprefix("\ufeff"))), ""
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line.rstrip().endswith("\\"):
            joined += line.rstrip()[:-1]
            continue
        keyword, *others = (joined + line).split(None, 1)
        keyword, rest, joined, flags = keyword.upper(), "".join(others).strip(), "", {}
        while flag := _FLAG.match(rest):
            flags[flag[1]], rest = flag[2] or "", rest[flag.end() :]
        # A `<<` inside quotes opens nothing.
        for heredoc in _HEREDOC.finditer(rest) if keyword in ("RUN", "COPY", "ADD") else ():
            if not any(rest[: heredoc.start()].count(quote) % 2 for quote in "'\""):
                next((one for one in lines if one.strip() == heredoc[2]), None)
        yield keyword, flags, rest


def _json_list(text: str) -> list[str] | None:
    try:
        value = json.loads(text) if text.startswith("[") else None
    except (ValueError, RecursionError):
        return None
    return None if value is None else list(map(str, value))


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text) if (listed := _json_list(text)) is None else listed
    except ValueError:
        return text.split()


def _expand(word: str, known: Mapping[str, str]) -> str:
    """A variable that only the base image or the builder could set stays as it is written."""

    def value(use: re.Match[str]) -> str:
        name = use[1] or use[2]
        if use[3]:
            return (known.get(name) or use[4]) if use[3] == "-" else (use[4] if known.get(name) else "")
        return known.get(name, use[0])

    return _VARIABLE.sub(value, word)
