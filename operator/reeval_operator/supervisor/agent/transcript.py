"""An attempt's events, masked and clipped as they arrive."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from reeval_operator.supervisor.output import clip

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from reeval_operator.contracts.attempt import Event

LONGEST_TEXT = 128 << 10
ROOM = 12 << 20  # past this, texts are clipped hard; at twice this, events are dropped
_OURS = ("type", "kind")  # a secret that happens to spell one of these must not change it


class Transcript:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.events: list[Event] = []
        self.reply = ""  # the last turn's, whole
        self.overflowed = False
        self._mask = mask
        self._size = 0

    def add(self, event: Event, turn: int, at: float) -> None:
        if event["type"] in ("prompt", "text"):
            self.reply = event["text"] if event["type"] == "text" else ""
        self.overflowed = self.overflowed or self._size >= ROOM
        longest = LONGEST_TEXT if self._size < ROOM else 500
        kept: Any = {key: value if key in _OURS else self._clean(value, longest) for key, value in event.items()}
        size = len(json.dumps(kept))
        if self._size + size > 2 * ROOM:
            self.overflowed = True
        else:
            self._size += size
            self.events.append(kept | {"turn": turn, "at": round(at, 3)})

    def _clean(self, value: Any, longest: int, depth: int = 0) -> Any:
        if isinstance(value, str):
            return clip(scrub(self._mask(value)), longest)
        if depth > 20:
            return "[nested too deeply]"
        if isinstance(value, dict):
            return {self._clean(key, 200): self._clean(item, longest, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._clean(item, longest, depth + 1) for item in value]
        return str(value) if isinstance(value, float) and value - value != 0 else value  # NaN is not JSON


def scrub(text: str) -> str:
    """Lone surrogates, from file names or JSON escapes, cannot be stored as UTF-8."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
