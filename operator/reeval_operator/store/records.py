"""The lasting half of the volume: a folder for each run, from which the operator can rebuild all that it knew."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from reeval_operator.contracts.attempt import Evidence
from reeval_operator.contracts.record import Overview, Record, Try, overview_of
from reeval_operator.plan.frozen import Frozen
from reeval_operator.store import files

_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z._-]*")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tries = path / "tries"

    def create(self) -> None:
        self._tries.mkdir(parents=True, exist_ok=True)

    def freeze(self, frozen: Frozen) -> None:
        files.write(self.path / "plan.json", frozen.model_dump_json().encode())
        files.sync(self.path)

    def frozen(self) -> Frozen | None:
        data = _read(self.path / "plan.json")
        return Frozen.model_validate_json(data) if data else None

    def claim(self, item: str, number: int, pod_uid: str) -> None:
        """Marks a try as started, before its pod gets the spec. A link holds the uid, so there is no data to lose."""
        os.symlink(pod_uid, self._tries / f"{item}.{number}.claim")
        files.sync(self._tries)

    def claims(self) -> dict[tuple[str, int], str]:
        return {
            (path.name.split(".")[0], int(path.name.split(".")[1])): os.readlink(path) for path in self._glob("claim")
        }

    def settle(self, ended: Try, evidence: Evidence | None) -> None:
        stem = f"{ended['id']}.{ended['number']}"
        if evidence:
            files.write(self._tries / f"{stem}.evidence", json.dumps(evidence).encode())
        files.write(self._tries / f"{stem}.result", json.dumps(ended).encode())
        files.sync(self._tries)

    def tries(self) -> list[Try]:
        return sorted((json.loads(path.read_bytes()) for path in self._glob("result")), key=lambda one: one["number"])

    def evidence(self, item: str, number: int) -> bytes | None:
        return _read(self._tries / f"{item}.{number}.evidence") if _ID.fullmatch(item) else None

    def inherit(self, other: "RunFolder", items: set[str]) -> None:
        for path in (*other._glob("result"), *other._glob("evidence")):
            if path.name.split(".")[0] in items and not (self._tries / path.name).exists():
                os.link(path, self._tries / path.name)

    def save(self, record: Record) -> None:
        files.write(self.path / "record.json", json.dumps(record).encode())
        files.write(self.path / "overview.json", json.dumps(overview_of(record)).encode())
        files.sync(self.path)

    def record_json(self) -> bytes | None:
        return _read(self.path / "record.json")

    def record(self) -> Record | None:
        data = self.record_json()
        return json.loads(data) if data else None

    def overview(self) -> Overview | None:
        data = _read(self.path / "overview.json")
        return json.loads(data) if data else None

    def _glob(self, suffix: str) -> Iterator[Path]:
        return (self._tries / name for name in os.listdir(self._tries) if name.endswith(f".{suffix}"))


class Records:
    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(parents=True, exist_ok=True)

    def folder(self, namespace: str, record_id: str) -> RunFolder:
        if not _ID.fullmatch(namespace) or not _ID.fullmatch(record_id):
            raise ValueError("not a record's name")
        return RunFolder(self._root / namespace / record_id)

    def folders(self, namespace: str = "*") -> list[RunFolder]:
        """Newest first."""
        if namespace != "*" and not _ID.fullmatch(namespace):
            raise ValueError("not a namespace's name")
        paths = sorted(self._root.glob(f"{namespace}/*"), key=lambda path: path.name, reverse=True)
        return list(map(RunFolder, paths))

    def expire(self, age: float, live: set[str]) -> None:
        for folder in self.folders():
            if folder.path.name not in live and folder.path.stat().st_mtime < time.time() - age:
                shutil.rmtree(folder.path)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
