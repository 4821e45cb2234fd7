"""Shortens texts for records and messages."""

from collections.abc import Sequence


def clip(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    tail = most // 4
    return f"{text[: most - tail]}\n[{len(text) - most} characters left out]\n{text[-tail:]}"


def last_lines(text: str) -> str:
    return "\n".join(text[-2000:].rstrip().split("\n")[-20:])


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few, safe to print."""
    shown = ", ".join(name[:200] if name.isprintable() else ascii(name[:200]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
