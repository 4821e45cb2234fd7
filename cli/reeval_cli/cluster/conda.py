"""Installs packages from conda-forge. `bootstrap.py` runs this on Pythons as old as 3.8, to fetch a newer one."""

from __future__ import annotations

import asyncio
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rattler


def create(prefix: Path, packages: Sequence[str], cache: Path, moved_to: str | None = None) -> None:
    """Replaces `prefix`, which appears whole or not at all. Its programs work there, or else at `moved_to`."""
    shutil.rmtree(prefix, ignore_errors=True)
    unfinished = prefix.with_name(f"{prefix.name}.part")
    shutil.rmtree(unfinished, ignore_errors=True)
    asyncio.run(install(unfinished, packages, cache, alternative_target_prefix=moved_to or prefix))
    unfinished.rename(prefix)


async def install(prefix: Path, packages: Sequence[str], cache: Path, **options: Any) -> None:
    gateway, machine = rattler.Gateway(cache_dir=cache / "index"), rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False, **options)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[3:], Path(sys.argv[2])))
