"""Reads Protocol Buffers that others wrote, by field number. A field of the wrong shape reads as empty.

The supervisor reads only a few fields, and the real library would slow its start.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator

_WIDTHS = {1: 8, 5: 4}  # by wire type
_DEEPEST = 50


class Message:
    def __init__(self, data: bytes = b"") -> None:
        self._fields: dict[int, list[int | bytes]] = {}
        for number, value in _fields(data):
            self._fields.setdefault(number, []).append(value)

    def __contains__(self, number: int) -> bool:
        return number in self._fields

    def __iter__(self) -> Iterator[int]:
        return iter(self._fields)

    def __getitem__(self, number: int) -> Message:
        return Message(self.raw(number))

    def each(self, number: int) -> list[Message]:
        return [Message(value) for value in self._fields.get(number, []) if isinstance(value, bytes)]

    def raw(self, number: int) -> bytes:
        value = self._fields.get(number, [b""])[-1]
        return value if isinstance(value, bytes) else b""

    def text(self, number: int) -> str:
        return self.raw(number).decode(errors="replace")

    def count(self, number: int) -> int:
        value = self._fields.get(number, [0])[-1]
        return value if isinstance(value, int) and value < 2**40 else 0

    def values(self, number: int, depth: int = 0) -> dict[str, object]:
        """A map from strings to `google.protobuf.Value`, as JSON."""
        return {entry.text(1): _value(entry[2], depth) for entry in self.each(number)}


def _value(value: Message, depth: int) -> object:
    match next(iter(value), None) if depth < _DEEPEST else None:
        case 2 if len(value.raw(2)) == 8:
            number: float = struct.unpack("<d", value.raw(2))[0]
            return int(number) if number.is_integer() else number if math.isfinite(number) else None
        case 3:
            return value.text(3)
        case 4:
            return bool(value.count(4))
        case 5:
            return value[5].values(1, depth + 1)
        case 6:
            return [_value(item, depth + 1) for item in value[6].each(1)]
    return None


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Stops at the first field that is malformed."""
    at = 0
    try:
        while at < len(data):
            tag, at = _varint(data, at)
            if tag & 7 == 0:
                value, at = _varint(data, at)
                yield tag >> 3, value
                continue
            size, at = _varint(data, at) if tag & 7 == 2 else (_WIDTHS[tag & 7], at)
            if at + size > len(data):
                return
            yield tag >> 3, data[at : at + size]
            at += size
    except LookupError:
        return


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, at + place + 1
    raise IndexError
