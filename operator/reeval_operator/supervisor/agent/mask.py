"""Hides secret values, also in the encodings that programs print them in."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

MASK = "[masked]"
SHORTEST = 4  # masking anything shorter would garble ordinary text
_WRAP = r"(?:\r?\n[-+ ]?)?"  # base64 breaks its lines, and a patch marks each


def masker(secrets: Iterable[str]) -> Callable[[str], str]:
    values = {value for secret in secrets if len(value := secret.strip()) >= SHORTEST}
    if not values:
        return lambda text: text
    literals = sorted({form for value in values for form in _literals(value)}, key=len, reverse=True)
    encoded = sorted({form for value in values for form in _base64(value)}, key=len, reverse=True)

    def mask(text: str) -> str:
        for form in encoded:
            # A long key's pattern is slow to compile, so first look for two pieces: a line break splits only one.
            piece = min(16, len(form) // 2)
            if form[:piece] in text or form[piece : 2 * piece] in text:
                text = re.sub(_WRAP.join(map(re.escape, form)), MASK, text)
        for form in literals:
            text = text.replace(form, MASK)
        return text

    return mask


def _literals(value: str) -> list[str]:
    from urllib.parse import quote, quote_plus

    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= 8]
    raw = value.encode(errors="surrogateescape")
    in_json = [json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False)]
    return [value, *in_json, quote(raw), quote(raw, safe=""), quote_plus(raw), raw.hex(), *lines]


def _base64(value: str) -> list[str]:
    """The characters that depend on the value alone, at each of the three offsets that it can have in longer data."""
    from base64 import b64encode, urlsafe_b64encode

    raw = value.encode(errors="surrogateescape")
    return [
        encode(bytes(offset) + raw).decode()[(offset * 4 + 2) // 3 : (offset + len(raw)) * 4 // 3]
        for offset in range(3)
        for encode in (b64encode, urlsafe_b64encode)
    ]
