"""The files of a saved run, and which records this version reads. docs/records.md describes both."""

import re
from pathlib import Path
from typing import Any, Literal, cast

from reeval_operator.contracts.record import VERSION, Record
from reeval_operator.errors import Invalid

RECORD = "record.json"
ATTEMPTS = "attempts"
TRANSCRIPT = "transcript.jsonl"
PATCH = "diff.patch"
LOGS: dict[Literal["setupLog", "agentLog"], str] = {"setupLog": "setup.log", "agentLog": "agent.log"}
REST = "evidence.json"  # changes, hosts, model calls, and the names of the checks that have a log
ATTEMPT_FILE = re.compile("|".join([*map(re.escape, (TRANSCRIPT, PATCH, REST, *LOGS.values())), r"check-\d+-.*\.log"]))
ATTEMPT_ID = re.compile("[0-9a-f]{12}")


def check_log(number: int, name: str) -> str:
    words = re.findall("[a-z0-9]+", name.lower())
    return f"check-{number}-{'-'.join(words)[:40]}.log"


def attempt_folder(parent: Path, attempt_id: str) -> Path:
    """A saved record may come from anyone's branch, so its ids are not trusted as paths."""
    if not ATTEMPT_ID.fullmatch(attempt_id):
        raise Invalid(f"{parent}: {attempt_id!r} is not an attempt's id, so the record is damaged. Save the run again.")
    return parent / attempt_id


def readable(data: Any, place: object) -> Record:
    """Refuses what is not a record, or is one of a later format."""
    if not isinstance(data, dict) or not isinstance(data.get("version"), int):
        raise Invalid(f"{place} is not a reeval record: it has no `version`. Save one with `reeval show RUN -o DIR`.")
    if data["version"] > VERSION:
        raise Invalid(
            f"{place} is a version {data['version']} record, and this reeval reads up to version {VERSION}. "
            "Upgrade reeval to read it."
        )
    if missing := sorted(Record.__required_keys__ - data.keys()):
        raise Invalid(f"{place} is not a whole record: it lacks {', '.join(missing)}. Save the run again.")
    return cast(Record, data)
