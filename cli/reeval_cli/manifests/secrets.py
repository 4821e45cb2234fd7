"""Tells the name of a variable from a secret that was pasted in its place, so that no message repeats one."""

import os
import re

_KNOWN_TOKEN = re.compile(
    r"(gh[pousr]|github_pat|glpat|hf|gsk|npm|xai|r8|[spr]k([-_](live|test|proj|ant-api[0-9]+))?)[-_][A-Za-z0-9]{20}[\w-]*"
    r"|AIza[\w-]{35}|A[KS]IA[A-Z0-9]{16}"
)
_USUAL_NAME = re.compile(r"[A-Z_][A-Z0-9_]{0,47}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SHORTEST = 8


def is_token(text: str) -> bool:
    return bool(_KNOWN_TOKEN.fullmatch(text))


def is_pasted(name: str) -> bool:
    """Whether the value of a `fromEnv` is the secret itself. A variable that is set is a name, however it looks."""
    if name in os.environ:
        return False
    is_value = len(name) >= _SHORTEST and not (_USUAL_NAME.fullmatch(name) and "_" in name)
    return is_token(name) or any(map(_is_random, name.split("_"))) or (is_value and name in os.environ.values())


def _is_random(run: str) -> bool:
    """Names are made of words. A random run changes between letters, capitals and digits every few characters."""
    return len(run) >= 32 or (len(run) >= 16 and len(run) / len(_WORD.findall(run)) < 3.3)


def shown(name: str) -> str | None:
    """A short secret cannot be told from a name, so one in an unusual style is shown only if it is set."""
    return name if name in os.environ or _USUAL_NAME.fullmatch(name) else None
