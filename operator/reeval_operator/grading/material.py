"""What a judge is shown of an attempt. Pure."""

from __future__ import annotations

import hashlib
import json
import re
from typing import TYPE_CHECKING, NamedTuple

from reeval_operator.grading import blinding
from reeval_operator.providers import asking
from reeval_operator.providers.asking import Attachment

if TYPE_CHECKING:
    from reeval_operator.contracts.attempt import Event, Protocol

# If the material could outgrow the judge, an agent could turn a failure into an infra error by its size.
_ROOM = {"task": 16_000, "reply": 8_000, "diff": 60_000, "transcript": 40_000, "files": 100_000}  # bytes
MOST_FILES = 200
MOST_ATTACHMENTS = 20
LARGEST_ATTACHMENT = 3_500_000  # in base64, that is just under the 5 MB that Anthropic allows an image
ROOM_FOR_ATTACHMENTS = 12_000_000  # in base64, that is under the 20 MB that Gemini allows a request
_LEAST_SHARE = 400  # of the room of the diff or of the files, for one file
_CONTROLS = bytes(set(range(32)) - set(b"\t\n"))  # in JSON, each would take six bytes


class Material(NamedTuple):
    text: str  # it is JSON, so that nothing the agent wrote can end its own field
    attachments: tuple[Attachment, ...] = ()
    has_files: bool = False

    def digest(self) -> str:
        return hashlib.sha256(b"".join([self.text.encode(), *(each.content for each in self.attachments)])).hexdigest()


class Shelf:
    """The files that a judge is to see."""

    def __init__(self, protocol: Protocol | None, *, unread: int = 0) -> None:
        """Without a protocol, no image or PDF is attached. `unread` counts the files past MOST_FILES."""
        self.texts: dict[str, str] = {"...": f"[{unread} more files left out]"} if unread else {}
        self.attachments: list[Attachment] = []
        self._protocol = protocol

    def add(self, path: str, content: bytes | str) -> str | None:
        """A string in place of the content says why there is none. Returns why the file is left out, if it is."""
        why = content if isinstance(content, str) else self._take(path, content)
        if why:
            self.texts[path] = f"[{why}, so it is left out]"
        return why

    def _take(self, path: str, content: bytes) -> str | None:
        kind = asking.media_type(content)
        if not kind:
            text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
            if "\0" in text:
                return f"it is a binary file of {len(content)} bytes, and no image or PDF"
            self.texts[path] = _clipped(text, _ROOM["files"])
            return None
        if not self._protocol or not asking.takes(self._protocol, kind):
            return f"it is of the type {kind}, which this judge does not take"
        used = sum(len(each.content) for each in self.attachments)
        if (
            len(content) > min(LARGEST_ATTACHMENT, ROOM_FOR_ATTACHMENTS - used)
            or len(self.attachments) >= MOST_ATTACHMENTS
        ):
            return f"it is past the limits for images and PDFs ({MOST_ATTACHMENTS} files, 3.5 MB each, 12 MB in all)"
        self.attachments.append(Attachment(path, kind, content))
        self.texts[path] = f"[attachment {len(self.attachments)}]"
        return None


def of(events: list[Event], patch: str, *, transcript: bool = False, files: Shelf | None = None) -> Material:
    last_turn = max((index for index, event in enumerate(events) if event["type"] == "prompt"), default=0)
    replies = [event.get("text", "") for event in events[last_turn:] if event["type"] == "text"]
    parts = {
        "task": "\n\n".join(event.get("text", "") for event in events if event["type"] == "prompt"),
        "reply": blinding.text(replies[-1]) if replies else "",
        "diff": "".join(_shared_out(re.split(r"^(?=diff --git )", patch, flags=re.MULTILINE), _ROOM["diff"])),
    }
    if transcript:
        lines = (_line(event) for event in blinding.events(events) if event["type"] != "turn-end")
        parts["transcript"] = "\n".join(lines)
    shown: dict[str, object] = {name: _clipped(part, _ROOM[name]) for name, part in parts.items()}
    if files:
        texts = _shared_out(list(files.texts.values()), _ROOM["files"])
        shown["files"] = {_clipped(path, 300): text for path, text in zip(files.texts, texts, strict=True)}
    return Material(json.dumps(shown, ensure_ascii=False), tuple(files.attachments if files else ()), bool(files))


def _shared_out(parts: list[str], room: int) -> list[str]:
    """Clips the longest first, so that a lock file cannot crowd out the code."""
    sizes = sorted(len(part.encode(errors="replace")) for part in parts)
    for index, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - index)):
            return [_clipped(part, max(share, _LEAST_SHARE)) for part in parts]
        room -= size
    return parts


def _line(event: Event) -> str:
    shown = {key: value for key, value in event.items() if key in ("type", "text", "tool", "input", "ok", "output")}
    return _clipped(blinding.text(json.dumps(shown, ensure_ascii=False)), 2000)


def _clipped(text: str, room: int) -> str:
    data = text.encode(errors="replace").translate(None, _CONTROLS)
    if len(data) > room:
        end = room // 2 - 20  # the note takes room too
        data = data[:end] + b"\n[%d bytes left out]\n" % (len(data) - 2 * end) + data[-end:]
    return data.decode(errors="ignore")
