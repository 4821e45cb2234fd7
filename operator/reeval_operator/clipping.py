"""Shortens texts for records and messages."""


def clip(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    tail = most // 4
    return f"{text[: most - tail]}\n[{len(text) - most} characters left out]\n{text[-tail:]}"


def last_lines(text: str) -> str:
    return "\n".join(text[-2000:].rstrip().split("\n")[-20:])
