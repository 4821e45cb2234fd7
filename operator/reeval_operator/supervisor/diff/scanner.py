"""Follows the workspace's files, so that a turn's changes can be told from everything else's.

A scan reads only the files whose stat changed, and keeps their contents in a file that the sandbox cannot reach.
"""

from __future__ import annotations

import os
import stat
import time
from collections import namedtuple
from typing import TYPE_CHECKING

from reeval_operator.supervisor.sandbox.files import DIRECTORY, FILE

if TYPE_CHECKING:
    from reeval_operator.supervisor.diff.gitignore import Ignores

LARGEST_FILE = 16 << 20  # a larger one is known by its size and time
LARGEST_STORE = 2 << 30
MOST_FILES = 500_000
DEEPEST = 200
_TICK_NS = 50_000_000  # file times are coarse: a file this fresh could change again under the same stat

# `mode` is git's. `stamp` is the stat that vouches for the content.
Version = namedtuple("Version", "mode offset size stamp")
REGULAR, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000


class TooLarge(Exception):
    """The workspace is past what a diff follows."""


class Workspace:
    def __init__(self, root: str, store: str) -> None:
        self._root = root
        self._store = os.open(store, os.O_RDWR | os.O_CREAT)
        self._stored = 0
        self._files: dict[str, Version] = {}
        self._ignores: dict[str, Ignores] = {}  # by folder, as they stood at the first scan
        self._first = True
        self._settled = 0

    def scan(self) -> dict[str, tuple[Version | None, Version | None]]:
        """What changed since the last scan, as (before, after) by path. The first scan reports nothing."""
        before = self._files
        found: dict[str, Version] = {}
        self._settled = time.time_ns() - _TICK_NS
        self._walk(os.open(self._root, DIRECTORY), "", found)
        first, self._files, self._first = self._first, found, False
        if first:
            return {}
        touched = [path for path, version in found.items() if before.get(path) is not version]
        pairs = {path: (before.get(path), found.get(path)) for path in (*touched, *before.keys() - found.keys())}
        return {path: pair for path, pair in pairs.items() if not self.same(*pair) and not self._ignored(path)}

    def content(self, version: Version) -> bytes:
        return os.pread(self._store, version.size, version.offset)

    def same(self, one: Version | None, other: Version | None) -> bool:
        if one is None or other is None:
            return one is other
        return one.mode == other.mode and one.size == other.size and self.content(one) == self.content(other)

    def _walk(self, folder: int, prefix: str, found: dict[str, Version]) -> None:
        try:
            if self._first:
                self._learn_ignores(folder, prefix)
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name != ".git":
                        self._visit(entry, folder, prefix + entry.name, found)
        finally:
            os.close(folder)

    def _visit(self, entry: os.DirEntry[str], folder: int, path: str, found: dict[str, Version]) -> None:
        if len(found) >= MOST_FILES:
            raise TooLarge(f"the workspace holds over {MOST_FILES} files that no .gitignore leaves out")
        try:
            if not entry.is_dir(follow_symlinks=False):
                facts = entry.stat(follow_symlinks=False)
                stamp = hash((facts.st_ctime_ns, facts.st_size, facts.st_ino))
                known = self._files.get(path)
                if known and known.stamp == stamp:
                    found[path] = known
                else:
                    found[path] = self._keep(entry.name, folder, facts, stamp * (facts.st_ctime_ns < self._settled))
            elif path.count("/") >= DEEPEST:
                raise TooLarge(f"the workspace nests folders over {DEEPEST} deep")
            elif not self._ignored(f"{path}/"):
                self._walk(os.open(entry.name, DIRECTORY, dir_fd=folder), f"{path}/", found)
        except FileNotFoundError:
            pass
        except PermissionError:  # locking a folder must not hide what is in it
            found[path] = self._note(REGULAR, b"\0unreadable", 0)

    def _keep(self, name: str, folder: int, facts: os.stat_result, stamp: int) -> Version:
        if stat.S_ISLNK(facts.st_mode):
            return self._note(LINK, os.readlink(os.fsencode(name), dir_fd=folder), stamp)
        if not stat.S_ISREG(facts.st_mode):
            return self._note(REGULAR, b"\0not a regular file", stamp)
        mode = EXECUTABLE if facts.st_mode & 0o100 else REGULAR
        if facts.st_size > LARGEST_FILE or self._stored > LARGEST_STORE:
            return self._note(mode, b"\0%d bytes at %d" % (facts.st_size, facts.st_mtime_ns), stamp)
        source = os.open(name, FILE, dir_fd=folder)
        try:
            size = os.sendfile(self._store, source, 0, facts.st_size)
        finally:
            os.close(source)
        self._stored += size
        return Version(mode, self._stored - size, size, stamp)

    def _note(self, mode: int, content: bytes, stamp: int) -> Version:
        version = Version(mode, self._stored, len(content), stamp)
        while content:
            written = os.write(self._store, content)
            self._stored += written
            content = content[written:]
        return version

    def _learn_ignores(self, folder: int, prefix: str) -> None:
        try:
            with open(os.open(".gitignore", FILE, dir_fd=folder), "rb") as file:
                text = (file.read(1 << 20) or b"").decode("utf-8-sig", "surrogateescape")
        except OSError:
            return
        from reeval_operator.supervisor.diff.gitignore import Ignores

        self._ignores[prefix] = Ignores(text)

    def _ignored(self, path: str) -> bool:
        """As in git, the deepest .gitignore with an opinion decides."""
        end = len(path) - 1
        while self._ignores and end >= 0:
            end = path.rfind("/", 0, end)
            rules = self._ignores.get(path[: end + 1])
            if rules and (verdict := rules.verdict(path[end + 1 :])) is not None:
                return verdict
        return False
