"""Tells a command that ran to its own end, whose exit code is an answer, from one that did not. Pure."""

from __future__ import annotations

import re

_NOT_STARTED = {126: "it could not be run", 127: "a program was not found"}
_SIGNALS = range(128 + 1, 128 + 65)
_TIMED_OUT = 124  # the exit code of timeout(1)
# Some shells answer a lookup of a program that is not there with 127.
_LOOKUP = re.compile(r"(?:command -[vV]|type) +[\w./+-]+(?: +\d?> ?(?:/dev/null|&\d))*")
# A pipe, a `!` or a wrapper hides the exit code of a program that never started, but not the complaint about it.
_SHELL = r"^(?:\S{0,200}/)?(?:ba|da|a)?sh: (?:-c: )?(?:(?:line )?\d+: )?"
# These two are slow to compile, and most attempts need neither.
_COMPLAINT = "|".join(
    [
        _SHELL + r"(\S+): (?:(?:command )?not found|Permission denied|No such file or directory)$",
        _SHELL + r"(?:cannot open|can't open|Can't open|(?:cd: )?can't cd to) '?([^\s:']+)",
        _SHELL + r"[Ss]yntax error",
        r"^(?:env|xargs|find|timeout|make(?:\[\d+\])?): (?:failed to run command )?['‘]?([^\s/:'’]+)['’]?: No such",
        r"^\S{0,200}python[\d.]*: (?:No module named |can't open file '(?:\S*/)?)([^\s']+)",
        r"^Error: Cannot find module '/\S*/([^\s'/]+)'$",
    ]
)
_FETCHES = (
    r"(?m)^[^#\n]*?\b(?:curl|wget|uvx?|npx|git +(?:clone|fetch)|(?:apt|apt-get|apk|dnf|yum|pip3?|pipx|conda|npm|pnpm"
    r"|yarn|gem|bundle|cargo|go)\b[^\n]{0,200}? (?:install|update|add|ci|get|fetch|download))\b.*"
)
_WORD = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|[;&|(\n]|[^\s;&|()'"]+""")
_BEFORE_A_PROGRAM = re.compile(r"[;&|(\n!{]|if|then|else|do|while|exec|env|\w+=.*")


def unfinished(command: str, exit_code: int | None, stderr: str) -> str | None:
    """Why the command did not run to its own end, or None if it did."""
    if exit_code is None or exit_code in _SIGNALS:
        return "it was ended by a signal"
    if exit_code == _TIMED_OUT and re.search(r"\btimeout\b", command):
        return "it ran out of time"
    if _LOOKUP.fullmatch(command.strip()):
        return None
    if exit_code in _NOT_STARTED:
        return _NOT_STARTED[exit_code]
    subjects = {"".join(groups) for groups in re.findall(_COMPLAINT, stderr, re.MULTILINE)} if stderr else set()
    # A command that succeeds may have had a fallback, or may have been testing another program's failure.
    if subjects and (exit_code or ("||" not in command and subjects.intersection(programs(command)))):
        return "a part of it could not be run"
    return None


def programs(command: str) -> list[str]:
    """The words that stand where a shell expects a program, as far as that can be told without running it."""
    found, expected = [], True
    for word in _WORD.findall(command):
        if _BEFORE_A_PROGRAM.fullmatch(word):
            expected = expected or word in ";&|(\n"
        elif expected:
            found.append(word)
            expected = word in ("sh", "bash", "python", "python3", "node")  # its script is a program too
        if word.startswith('"') and "$(" in word:
            found += programs(word.partition("$(")[2][:-1])
    return [word for word in dict.fromkeys(found) if re.fullmatch(r"(?:\$HOME|~)?[\w./][\w./+-]*", word)]


def needed_host(verifier: str, answers: list[tuple[str, bool]], written: str, *, alone: bool) -> str | None:
    """A host that a failed check needed for itself and could not reach.

    A check runs the agent's code, which could ask for any host to turn its failure into an infra error. So a host
    counts only if a line of the check that fetches names it, or if it was the check's very first request: a verifier
    fetches its tools before it runs that code. `answers` are the proxy's, in order. `written` is what the agent wrote,
    and `alone` says that none of its processes was running.
    """
    fetching = "\n".join(re.findall(_FETCHES, verifier.replace("\\\n", " "))).lower()
    reached = {host for host, allowed in answers if allowed}
    for place, (host, _) in enumerate(answers):
        if host in reached:
            continue
        if re.search(rf"[/@\s'\"=]{re.escape(host)}(?![\w.-])", fetching):
            return host
        if place == 0 and fetching and alone and host not in written.lower():
            return host
    return None
