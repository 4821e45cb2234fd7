"""Puts placeholders in the place of secrets in what a host answers, however the answer is cut up or escaped. Pure."""

import re
from base64 import b64encode
from functools import cache, lru_cache
from typing import NamedTuple

Pairs = tuple[tuple[bytes, bytes], ...]  # each secret, with its placeholder

# What may stand between two characters: a wrapped line, also inside JSON, or the other half of a UTF-16 unit.
_GAPS = (b"", b"\n", b"\r\n", b"\\n", b"\\r\\n", b"\0")
_ALSO = {"&": ["&amp;"], "<": ["&lt;"], ">": ["&gt;"], '"': ["&quot;"], "'": ["&apos;"], " ": ["+"]}
_URL_SAFE = {ord("+"): b"-", ord("/"): b"_"}
_HEAD = 8  # characters that a regular expression looks for. A whole secret's would take too long to compile.
_BY_CHANCE = 3  # characters at the end of a line that may match without being the secret's
_OPEN = -1


class _Form(NamedTuple):
    characters: list[tuple[bytes, ...]]  # the spellings of each, in lower case
    replacement: bytes


class Swapper:
    """Swaps in one stream. It holds back only an ending that may be the start of a secret."""

    def __init__(self, pairs: Pairs) -> None:
        self._forms, self._heads = _compiled(pairs)
        self._rest = b""
        self._sent = 0  # how much of `_rest` has gone out already

    @property
    def held(self) -> int:
        return len(self._rest) - self._sent

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        text = self._rest + data
        lowered, out = text.lower(), list[bytes]()
        sent, at, undecided = self._sent, 0, len(text)
        while head := self._heads.search(lowered, at):
            start = head.start()
            ends = [_end_of(form, lowered, start, last) for form in self._forms]
            if _OPEN in ends:
                undecided = start
                break
            if end := max(ends):
                gone = len(text[start:sent].rstrip())  # with the end of a line, as below
                out += text[sent:start], self._forms[ends.index(end)].replacement[gone:]
                sent = end
            at = end or start + 1
        # A line must not wait for the next one just because its last letter could begin a wrapped secret.
        is_line = text.endswith(b"\n") and len(text[undecided:].rstrip()) <= _BY_CHANCE
        free = len(text) if is_line else max(undecided, sent)
        self._rest, self._sent = text[undecided:], free - undecided
        return b"".join([*out, text[sent:free]])


def swapped(pairs: Pairs, whole: bytes) -> bytes:
    return Swapper(pairs).feed(whole, last=True)


def _end_of(form: _Form, text: bytes, start: int, last: bool) -> int:
    """Where the form ends if it begins at `start`; 0 if it does not; or _OPEN if only more text can tell."""
    places = {start}
    for index, spellings in enumerate(form.characters):
        for choices in (_GAPS, spellings) if index else (spellings,):
            if not last and any(_runs_out(choices, text, place) for place in places):
                return _OPEN
            places = {place + len(one) for place in places for one in choices if text.startswith(one, place)}
        if not places:
            return 0
    return max(places)


def _runs_out(choices: tuple[bytes, ...], text: bytes, place: int) -> bool:
    left = text[place : place + 16]
    return len(left) < 16 and any(len(one) > len(left) and one.startswith(left) for one in choices)


@lru_cache(256)
def _compiled(pairs: Pairs) -> tuple[list[_Form], re.Pattern[bytes]]:
    """The forms, and a pattern that finds each place where one may begin, also if the text ends there."""
    forms = [form for pair in pairs for form in _forms_of(*pair)]
    heads: dict[bytes, None] = {}
    for form in forms:
        first, *following = form.characters[:_HEAD]
        rest = b"".join(_any_of(_GAPS) + _any_of(spellings) for spellings in following)
        # A search is several times faster if every alternative begins with one plain character.
        for lead in sorted({one[:1] for one in first}):
            heads[re.escape(lead) + _any_of(tuple(one[1:] for one in first if one[:1] == lead)) + rest] = None
    return forms, re.compile(b"|".join(heads))


def _any_of(choices: tuple[bytes, ...]) -> bytes:
    """It also matches the last bytes of the text, if a choice could be cut off there."""
    return rb"(?:%s|(?s:.){0,%d}\Z)" % (b"|".join(map(re.escape, choices)), max(map(len, choices)))


def _forms_of(secret: bytes, placeholder: bytes) -> list[_Form]:
    encoded = [(b64encode(secret), b64encode(placeholder))]
    # Inside longer base64, the characters at both ends also hold bits of their neighbours, and so they stay.
    # The filler takes those bits, and keeps what follows in step.
    filled = b"a" + placeholder + b"a" * (1 + (len(secret) - len(placeholder) - 2) % 3)
    encoded += [(_inside_base64(secret, offset), _inside_base64(filled, offset)) for offset in range(3)]
    return [
        _Form([_spellings(byte) for byte in secret], placeholder),
        _Form([(bytes([digit]),) for digit in secret.hex().encode()], placeholder.hex().encode()),
        *(_Form(list(map(_base64_spellings, text)), replacement) for text, replacement in encoded),
    ]


def _inside_base64(value: bytes, offset: int) -> bytes:
    return b64encode(bytes(offset) + value)[(offset * 4 + 2) // 3 : (offset + len(value)) * 4 // 3]


@cache
def _base64_spellings(byte: int) -> tuple[bytes, ...]:
    return (*_spellings(byte), _URL_SAFE[byte]) if byte in _URL_SAFE else _spellings(byte)


@cache
def _spellings(byte: int) -> tuple[bytes, ...]:
    """As it is, and as URLs, JSON and HTML escape it."""
    character = chr(byte)
    escapes = [f"%{byte:02x}", f"%25{byte:02x}", f"\\u{byte:04x}", f"\\x{byte:02x}", f"&#{byte};", f"&#x{byte:x};"]
    if not character.isalnum():
        escapes += [f"\\{character}", f"\\\\\\{character}", f"&#{byte:03};", *_ALSO.get(character, [])]
    return (bytes([byte]).lower(), *(escape.encode("latin-1") for escape in escapes))
