"""Reads and writes the three shared volumes, whose contents are hostile: no link is followed out of them."""

from __future__ import annotations

import os
import stat
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def locate(path: str) -> str:
    """The absolute form of a path in the workspace or under `~/`."""
    if path == "~" or path.startswith("~/"):
        return os.path.normpath(pod_layout.HOME + path[1:])
    return os.path.normpath(f"{pod_layout.WORKSPACE}/{path}")


def _volume_of(path: str) -> str | None:
    return next((volume for volume in pod_layout.VOLUMES if f"{path}/".startswith(f"{volume}/")), None)


@contextmanager
def _directory(path: str, *, make: bool = False) -> Iterator[int]:
    """Opens each part without following it, so a link swapped in meanwhile leads nowhere."""
    volume = _volume_of(path)
    if volume is None:
        raise PermissionError(0, "it is a link that leaves the workspace, home and /tmp")
    descriptor = os.open(volume, DIRECTORY)
    try:
        for part in filter(None, path[len(volume) :].split("/")):
            if make and not _is_directory(part, descriptor):
                _remove(part, descriptor)
                os.mkdir(part, dir_fd=descriptor)
            parent, descriptor = descriptor, os.open(part, DIRECTORY, dir_fd=descriptor)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def _is_directory(name: str, parent: int) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
    except FileNotFoundError:
        return False


def _remove(name: str, parent: int) -> None:
    try:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
    except IsADirectoryError:
        import shutil

        shutil.rmtree(name, dir_fd=parent)


def read(path: str, most: int) -> bytes:
    """The first bytes of a regular file."""
    folder, name = os.path.split(os.path.realpath(path))
    with _directory(folder) as parent:
        descriptor = os.open(name, FILE, dir_fd=parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise FileNotFoundError(0, "it is not a regular file")
    with open(descriptor, "rb") as file:
        return file.read(most)


def _writable(folder: str) -> str:
    """A link that stays in the volumes is followed. One that leaves them is replaced."""
    real = os.path.realpath(folder)
    return real if _volume_of(real) else folder


def make_directory(path: str) -> None:
    with _directory(_writable(path), make=True):
        pass


def write(path: str, chunks: Iterable[bytes] = (), *, executable: bool = False, link: str | None = None) -> None:
    """Replaces whatever is there."""
    if path in pod_layout.VOLUMES:
        raise IsADirectoryError(f"{path} is a directory, and the source is one file; give `path` the file's name")
    folder, name = os.path.split(path)
    with _directory(_writable(folder), make=True) as parent:
        _remove(name, parent)
        if link is not None:
            os.symlink(link, name, dir_fd=parent)
            return
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(name, flags, 0o755 if executable else 0o644, dir_fd=parent), "wb") as file:
            file.writelines(chunks)
