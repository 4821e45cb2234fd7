"""Looks through an archive for secrets, in every form that the records would mask."""

from __future__ import annotations

import tarfile
import zlib
from contextlib import suppress
from typing import IO, TYPE_CHECKING

import zstandard

from reeval_operator.contracts import pod_layout

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_CHUNK = 4 << 20
_OVERLAP = 256 << 10  # more than the longest form of a secret that a variable can hold
_MOST_INFLATED = 64 << 20


def find(path: str, mask: Callable[[str], str]) -> str | None:
    """The path of the first file whose name, target or content holds a secret."""
    with zstandard.open(path, "rb") as unpacked:
        return _find(unpacked, mask)


def _find(stream: IO[bytes], mask: Callable[[str], str]) -> str | None:
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            path = "/" + member.name.removeprefix("./")
            content = tar.extractfile(member) if member.isreg() else None
            is_ours = path.startswith(f"{pod_layout.SCRATCH}/")
            if content and is_ours and path.endswith(".tar"):
                if found := _find(content, mask):
                    return found
            elif any(mask(text) != text for text in _texts(f"{path}\n{member.linkname}", content)):
                return "a file's name" if is_ours else path
    return None


def _texts(names: str, content: IO[bytes] | None) -> Iterator[str]:
    yield names
    tail = b""
    while content and (chunk := content.read(_CHUNK)):
        yield (tail + chunk).decode(errors="surrogateescape")
        if not tail:
            with suppress(zlib.error):  # git's loose objects, and gzip
                yield zlib.decompressobj(wbits=47).decompress(chunk, _MOST_INFLATED).decode(errors="surrogateescape")
        tail = chunk[-_OVERLAP:]
