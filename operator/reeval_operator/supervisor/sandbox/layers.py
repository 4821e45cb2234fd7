"""Puts blobs and inline files on the volumes, and packs them up again."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout
from reeval_operator.errors import InfraError
from reeval_operator.supervisor import tools
from reeval_operator.supervisor.sandbox import files

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Layer
    from reeval_operator.supervisor.operator_client import OperatorClient

_TAR = ("tar", "--use-compress-program=zstd -1")


def restore(link: OperatorClient, blob: str, folder: str) -> None:
    """Unpacks a tree, snapshot or harness. Only for a place that nothing else has touched."""
    path = link.download(blob)
    # The volumes' own folders belong to root, and keep their modes. A record is as much as a pipe holds.
    options = ("--no-same-owner", "--no-overwrite-dir", "--read-full-records", "--record-size=64K")
    code, printed = tools.run(*_TAR, *options, "-xpf", path, "-C", folder)
    os.unlink(path)
    if code:
        raise InfraError("UnpackFailed", f"could not unpack into {folder}: {printed[-500:].decode(errors='replace')}")


def pack(folder: str, members: list[str]) -> str:
    """An archive with modes, links and times. Nothing may be running in the sandbox."""
    path, listing = f"{pod_layout.SCRATCH}/published", f"{pod_layout.SCRATCH}/members"
    with open(listing, "wb") as file:
        file.writelines(os.fsencode(member) + b"\0" for member in members)
    options = ("--format=posix", "--pax-option=delete=atime,delete=ctime", "--sparse", "--null")
    code, printed = tools.run(*_TAR, *options, "-cf", path, "-C", folder, "-T", listing)
    if code:
        raise InfraError("PackFailed", f"could not archive what setup made: {printed[-500:].decode(errors='replace')}")
    return path


def lay(link: OperatorClient, layers: list[Layer]) -> None:
    """Writes layers over whatever is there. Raises OSError."""
    for layer in layers:
        target = files.locate(layer["path"])
        if "content" in layer:
            files.write(target, [layer["content"].encode(errors="replace")])
            continue
        from reeval_operator import archive

        path = link.download(layer["blob"])
        for entry in archive.stream(path):
            place = os.path.normpath(f"{target}/{entry.path}")
            if entry.kind == "submodule":
                files.make_directory(place)
            elif entry.kind == "link":
                files.write(place, link=entry.target)
            else:
                files.write(place, entry.chunks(), executable=entry.kind == "executable")
        os.unlink(path)
