"""Finds a run, in a saved folder or on the cluster, behind one interface."""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reeval_cli.records import layout
from reeval_cli.records.loading import load_evidence, load_record, load_records
from reeval_operator.contracts.attempt import Evidence
from reeval_operator.contracts.record import Record

if TYPE_CHECKING:
    from reeval_cli.remote import Remote


@dataclass(frozen=True)
class RunReader:
    reference: str  # the shell words that name it in another command
    record: Callable[[], Record]
    follow: Callable[[], Iterator[Record]]
    evidence: Callable[[str], Evidence | None]
    all_evidence: Callable[[], Iterator[tuple[str, Evidence]]]
    live: bool  # whether it can still change


class Source:
    """Connects to the cluster only when something is not on disk."""

    def __init__(self, namespace: str | None, context: str | None) -> None:
        self.namespace, self.context = namespace, context
        self.connection: Remote | None = None

    def remote(self) -> "Remote":
        if self.connection is None:
            from reeval_cli.remote import connect

            self.connection = connect(self.namespace, self.context)
        return self.connection

    def run(self, reference: str) -> RunReader:
        if is_saved(reference):
            return saved_run(Path(reference))
        remote = self.remote()
        record_id = remote.find(reference)
        return RunReader(
            reference=cluster_reference(record_id, self.namespace, self.context),
            record=lambda: layout.readable(remote.record(record_id), f"Run {record_id}"),
            follow=lambda: (layout.readable(record, f"Run {record_id}") for record in remote.follow(record_id)),
            evidence=lambda attempt_id: remote.evidence(record_id, attempt_id),
            all_evidence=lambda: remote.all_evidence(record_id),
            live=True,
        )

    def records(self, directory: Path | None) -> list[Record]:
        """Oldest first. A run that was saved twice counts once."""
        found = load_records(directory) if directory else self.remote().records()
        by_id = {record["id"]: record for record in (layout.readable(each, "A run on the cluster") for each in found)}
        return sorted(by_id.values(), key=lambda record: (record["createdAt"], record["id"]))


def cluster_reference(record_id: str, namespace: str | None, context: str | None) -> str:
    flags = [*(["-n", namespace] if namespace else []), *(["--context", context] if context else [])]
    return shlex.join([record_id, *flags])


def is_saved(reference: str) -> bool:
    """A folder that only shares its name with a run does not hide that run."""
    return "/" in reference or reference.endswith(".json") or os.path.exists(os.path.join(reference, layout.RECORD))


def saved_run(path: Path) -> RunReader:
    record = load_record(path)
    directory = path if path.is_dir() else path.parent

    def all_evidence() -> Iterator[tuple[str, Evidence]]:
        for attempt in record["attempts"]:
            if evidence := load_evidence(directory, attempt["id"]):
                yield attempt["id"], evidence

    return RunReader(
        reference=shlex.quote(str(path)),
        record=lambda: record,
        follow=lambda: iter([record]),
        evidence=lambda attempt_id: load_evidence(directory, attempt_id),
        all_evidence=all_evidence,
        live=False,
    )
