"""Names the files of a saved run. docs/records.md describes them."""

import re
from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from reeval_operator.contracts.attempt import Change, Check, Host
from reeval_operator.errors import Invalid

RECORD = "record.json"
ATTEMPTS = "attempts"
TRANSCRIPT = "transcript.jsonl"
PATCH = "diff.patch"
LOGS: dict[Literal["setupLog", "agentLog"], str] = {"setupLog": "setup.log", "agentLog": "agent.log"}
REST = "evidence.json"
ATTEMPT_FILE = re.compile("|".join([*map(re.escape, (TRANSCRIPT, PATCH, REST, *LOGS.values())), r"check-\d+-.*\.log"]))
ATTEMPT_ID = re.compile("[0-9a-f]{12}")


class Rest(TypedDict):
    """The evidence that has no file of its own."""

    changes: list[Change]
    hosts: list[Host]
    calls: list[Any]
    checks: list[str]  # the names of those that have a log
    # These two are whole, for an attempt that is `shortened` in its record.
    message: NotRequired[str]
    checkResults: NotRequired[list[Check]]


def check_log(number: int, name: str) -> str:
    words = re.findall("[a-z0-9]+", name.lower())
    return f"check-{number}-{'-'.join(words)[:40]}.log"


def attempt_folder(parent: Path, attempt_id: str) -> Path:
    """Checks the id before it becomes a path, as a saved record may come from anyone's branch."""
    if not ATTEMPT_ID.fullmatch(attempt_id):
        raise Invalid(f"{parent}: {attempt_id!r} is not an attempt's id, so the record is damaged. Save the run again.")
    return parent / attempt_id
