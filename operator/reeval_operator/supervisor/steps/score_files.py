"""Reads the score that a check's command leaves in a file, and none that anything else left there."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING

from reeval_operator.grading import scores
from reeval_operator.grading.checks import Finding
from reeval_operator.supervisor.sandbox.shell import BUSYBOX

if TYPE_CHECKING:
    from reeval_operator.supervisor.sandbox.containers import Sandbox

LARGEST = 16 << 20
WATCH = 0.6  # seconds in which a process that writes a score file is expected to show itself
_FORGED = "a process that was left running writes {}, so what is there is no score"


class ScoreFiles:
    """The `scoreFrom` paths of one check. Make it before the first turn."""

    def __init__(self, sandbox: Sandbox, paths: list[str]) -> None:
        self._sandbox, self._paths = sandbox, paths
        self._own_links = {folder for path in paths for folder in _folders(path) if self._sandbox.files.is_link(folder)}
        self._has_company = False

    def clear(self, agents_words: str | None) -> Finding | None:
        """Removes what is at the paths. Returns why no score could be trusted, if none could.

        `agents_words` is what the agent wrote, if it has a process running.
        """
        self._has_company = any(shell.left_running() for shell in self._sandbox.shells)
        try:
            if agents_words is not None and (path := self._named_in(agents_words)):
                return Finding(None, f"the agent named {path} and left a process running, which could write it")
            if self._has_company and (path := self._baited()):
                return Finding(None, _FORGED.format(path))
            self._remove()
        except OSError as error:
            return Finding(None, f"what was at {', '.join(self._paths)} could not be removed: {error.strerror}")
        there = self._first_there()
        return Finding(None, f"what was at {there} could not be removed") if there else None

    def read(self) -> Finding:
        """What the command left."""
        if not (path := self._first_there()):
            return Finding(None, f"it left no score in {' or '.join(self._paths)}")
        try:
            if self._sandbox.files.is_link(path):
                return Finding(None, f"{path} is a link, and a score must be in a file of its own")
            content = self._sandbox.files.read(path, LARGEST + 1)
            if len(content) > LARGEST:
                return Finding(None, f"{path} is over {LARGEST >> 20} MiB")
            finding = scores.from_file(path, content)
            if finding.score and self._has_company:
                if forged := self._baited():
                    return Finding(None, _FORGED.format(forged))
                self._sandbox.files.write(path, content)  # later steps may want it
        except OSError as error:
            return Finding(None, f"{path} cannot be read: {error.strerror}")
        return finding

    def _baited(self) -> str | None:
        """A path that something writes while no command of ours runs: to make a score, or to raise a low one."""
        self._remove()
        time.sleep(WATCH)
        if path := self._first_there():
            return path
        for path in self._paths:
            self._sandbox.files.write(path, b"0\n")
        time.sleep(WATCH)
        raised = next((path for path in self._paths if self._sandbox.files.read(path, 3) != b"0\n"), None)
        self._remove()
        return raised

    def _named_in(self, words: str) -> str | None:
        """A bare name such as `score` is an ordinary word, so it counts only on a command line."""
        running = self._sandbox.agent.ask(f"{BUSYBOX} cat /proc/[0-9]*/cmdline")
        for path in self._paths:
            searched = running + (words if "/" in path or "." in path else "")
            if re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", searched):
                return path
        return None

    def _remove(self) -> None:
        for path in self._paths:
            for folder in _folders(path):
                if folder not in self._own_links and self._sandbox.files.is_link(folder):
                    self._sandbox.files.remove(folder)
                    self._sandbox.files.write(path, b"")  # which makes the folders again
            self._sandbox.files.remove(path)

    def _first_there(self) -> str | None:
        names = self._sandbox.files.names
        return next((path for path in self._paths if os.path.basename(path) in names(os.path.dirname(path))), None)


def _folders(path: str) -> list[str]:
    """Those above it, from the outermost."""
    return [path[:at] for at, character in enumerate(path) if character == "/" and path[:at] not in ("", ".", "~")]
