"""Tells whether two names stand for different models.

One model has many names: with a date, a cloud's prefix, or a deployment's own. So two names differ only where both
say which maker, version or size they mean, and disagree.
"""

import re

_MAKERS = "claude|gpt|gemini|gemma|qwen|llama|deepseek|mistral|glm|kimi|grok"
_SIZES = {"opus", "sonnet", "haiku", "pro", "flash", "lite", "mini", "nano", "codex", "astra", "sol", "terra", "luna"}
# Only these makers' versions are spelled alike everywhere. A number of three or more digits is a date.
_VERSIONS = {
    "claude": r"claude-(?:[a-z]+-)?(\d{1,2}(?:[.-]\d(?!\d))?)(?!\d)",
    "gpt": r"(?:gpt-?|\b(?=o\d))(o?\d{1,2}(?:\.\d+)?o?)(?!\d)",
    "gemini": r"gemini-(\d{1,2}(?:\.\d+)?)(?!\d)",
}


def same(named: str, other: str) -> bool:
    """Whether they surely stand for one model. Where a name says too little, neither this nor `differ` holds."""
    return named == other or (bool(_makers(named) and _makers(other)) and not differ(named, other))


def differ(named: str, other: str) -> bool:
    named, other = (name.lower().rpartition("/")[2] for name in (named, other))
    makers = _makers(named) & _makers(other)
    if not makers:
        return bool(_makers(named) and _makers(other))
    maker = min(makers)
    if maker not in _VERSIONS:
        return False
    ours, theirs = _version(maker, named), _version(maker, other)
    if ours and theirs:
        return ours != theirs or _sizes(named) != _sizes(other)
    return bool(_sizes(named) and _sizes(other)) and _sizes(named) != _sizes(other)


def _makers(name: str) -> set[str]:
    return set(re.findall(_MAKERS, name.lower())) or ({"gpt"} if re.match(r"o\d\b", name) else set())


def _version(maker: str, name: str) -> str:
    """Azure writes 3.5 as 35, and Anthropic writes 4 as 4-0."""
    found = re.search(_VERSIONS[maker], name)
    return re.sub(r"[.-]0$|[.-]", "", found[1]) if found else ""


def _sizes(name: str) -> set[str]:
    return _SIZES.intersection(re.findall("[a-z]+", name))
